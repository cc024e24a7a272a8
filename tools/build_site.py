"""Build the lessons, with their stored outputs, and the manual into a static site."""

import shutil
import sys
import tempfile
from pathlib import Path

from scripts import MATHJAX, ROOT, address, arguments
from sphinx.cmd.build import build_main

MANUAL = [
    "learning",
    "../exercises/instructor/guide",
    "grading",
    "writing-problems",
    "summaries",
    "studies",
    "files",
    "fitting",
    "performance",
    "contributing",
    "api",
]


def toctree(caption: str, pages: list[str]) -> str:
    return "\n".join(["\n```{toctree}", f":caption: {caption}", ":hidden:", *pages, "```\n"])


if __name__ == "__main__":
    options = arguments(__doc__, "site")
    with tempfile.TemporaryDirectory() as scratch:
        # The checkout's layout is kept, so one relative link works both there and on the site.
        source = Path(scratch)
        for folder in ("docs", "notebooks"):
            shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns(".*"))
        (source / "exercises/instructor").mkdir(parents=True)
        shutil.copy(ROOT / "exercises/instructor/guide.md", source / "exercises/instructor")
        lessons = sorted(f"notebooks/{path.stem}" for path in ROOT.glob("notebooks/*.ipynb"))
        index = (ROOT / "README.md").read_text(encoding="utf-8")
        index += toctree("Lessons", lessons) + toctree("Manual", [f"docs/{p}" for p in MANUAL])
        (source / "index.md").write_text(index, encoding="utf-8")
        mathjax = address(MATHJAX, options.offline, options.out / "_static")
        flags = ["--fail-on-warning", "--quiet", "--fresh-env", f"--define=mathjax_path={mathjax}"]
        flags += [f"--conf-dir={ROOT / 'docs'}", f"--doctree-dir={source / '.doctrees'}"]
        if failed := build_main([*flags, str(source), str(options.out)]):
            sys.exit(failed)
    print(f"Open {options.out / 'index.html'}")
