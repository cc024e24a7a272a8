"""Turn each lesson, with its stored outputs, into a deck of slides."""

import re
from collections.abc import Iterator
from html import escape
from pathlib import Path

import nbformat
from jinja2 import Template
from nbconvert.filters import markdown2html_mistune as markdown
from pygments.formatters import HtmlFormatter
from scripts import MATHJAX, ROOT, address, arguments

ROOM = 20  # lines of text that fit under a slide's heading
SCRIPTS = {
    "mathjax": MATHJAX,
    "reveal": "reveal.js/dist/reveal.js",
    "reveal_style": "reveal.js/dist/reveal.css",
}


def text_lines(text: str) -> float:
    return sum(1 + len(line) // 100 for line in text.splitlines() if line)


def blocks(cells: list[nbformat.NotebookNode]) -> Iterator[tuple[str | None, str, float]]:
    """The lesson as (new heading or None, HTML, rough height in lines)."""
    for cell in cells:
        if cell.cell_type == "markdown":
            # A formula, list or table stays with the sentence that introduces it.
            source = cell.source.replace(".ipynb)", ".html)")
            for text in re.split(r"\n\n(?!\$\$|1\. |- |\|)", source):
                if heading := re.match(r"#+ (.*)", text):
                    yield heading[1], "", 0
                    text = text[heading.end() :].strip()
                if text:
                    yield None, markdown(text), 0.6 + text_lines(text) + text.count("$$") / 2
            continue
        shown, height = "", 0.5
        for output in cell.outputs:
            bundle = output.get("data") or {"text/plain": output.text}
            shown += bundle.get("text/html") or f"<pre>{escape(bundle['text/plain'])}</pre>"
            height += 11 if "image/png" in bundle else 0.9 * len(bundle["text/plain"].splitlines())
        if "practice.problem(" in cell.source:
            yield None, shown, ROOM
        elif "<img" in shown or "pkuq.guess(" in cell.source:  # the code would only crowd these
            demo = "<p><i>Switch to the notebook for the controls.</i></p>"
            yield None, re.sub(r"<p><i>Run this cell.*?</p>", demo, shown), height
        else:
            code = re.sub(
                r"^(import |from |print\(.*\)$).*\n?", "", cell.source, flags=re.M
            ).strip()
            html = markdown(f"```python\n{code}\n```") if code else ""
            yield None, html + shown, height + 0.7 * len(code.splitlines())


def slides(lesson: Path) -> list[tuple[str, str]]:
    """(heading, body) pairs: a new slide at each heading, and whenever one is full."""
    deck: list[tuple[str, str]] = []
    used = 0.0
    for heading, html, height in blocks(nbformat.read(lesson, as_version=4).cells):
        if heading or (used and used + height > ROOM):
            deck.append((heading or deck[-1][0], ""))
            used = 0
        deck[-1] = deck[-1][0], deck[-1][1] + html
        used += height
    return [slide for slide in deck if slide[1]]


if __name__ == "__main__":
    options = arguments(__doc__, "slides")
    options.out.mkdir(parents=True, exist_ok=True)
    page = Template((ROOT / "tools/slides.html").read_text(encoding="utf-8"), autoescape=True)
    found = {name: address(path, options.offline, options.out) for name, path in SCRIPTS.items()}
    code_style = HtmlFormatter().get_token_style_defs(".highlight")
    for lesson in sorted(ROOT.glob("notebooks/*.ipynb")):
        html = page.render(slides=slides(lesson), code_style="\n".join(code_style), **found)
        (options.out / f"{lesson.stem}.html").write_text(html, encoding="utf-8")
    print(f"The decks are in {options.out}")
