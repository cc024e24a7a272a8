"""How results appear at a prompt and in a notebook."""

from collections.abc import Sequence
from html import escape

import pandas as pd

Part = str | pd.DataFrame


class Shown:
    """A result made of sentences and tables. Subclasses list them in ``_parts``."""

    def _parts(self) -> Sequence[Part]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(
            part if isinstance(part, str) else part.to_string(float_format=significant, na_rep="–")
            for part in self._parts()
        )

    def _repr_html_(self) -> str:
        body = "".join(
            f"<p>{escape(part)}</p>" if isinstance(part, str) else _table_html(part)
            for part in self._parts()
        )
        # The classes stop a dollar sign in a user's label from being typeset as maths.
        return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">{body}</div>'


def _table_html(table: pd.DataFrame) -> str:
    html = table.to_html(float_format=significant, na_rep="–", border=0, max_rows=60)
    head, end, rows = html.partition("</thead>")
    return head.replace("_", "_<wbr>") + end + rows  # headings may wrap on a narrow screen


def significant(number: float) -> str:
    """Four significant digits, so that 3e-07 is never shown as 0.000."""
    return f"{number:.0f}" if 1e4 <= abs(number) < 1e9 else f"{number + 0.0:.4g}"
