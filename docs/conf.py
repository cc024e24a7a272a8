"""Sphinx settings for tools/build_site.py."""

project = "pkuq"
html_title = "pkuq: can I trust this interval?"
html_theme = "furo"
html_show_copyright = False
html_copy_source = False
html_static_path = ["static"]
html_css_files = ["site.css"]
extensions = ["myst_nb", "sphinx.ext.autodoc"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # the tests hold the stored outputs against a fresh run
autodoc_member_order = "bysource"
autodoc_typehints = "none"
