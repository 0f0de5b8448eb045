"""Colour on a terminal. Nothing printed here is read as markup."""

import os

from rich.console import Console
from rich.text import Text

from cltools.report.text import printable


def make_console(stderr: bool = False) -> Console:
    return Console(
        stderr=stderr,
        # Left to itself, rich would still make text bold under NO_COLOR.
        color_system=None if os.environ.get("NO_COLOR") else "auto",
        no_color=False,
        soft_wrap=True,
        markup=False,
        highlight=False,
        emoji=False,
    )


def styled(*parts: str | tuple[str, str]) -> Text:
    """Each part is plain text, or text and its style."""
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((printable(text), style) for text, style in pairs))
