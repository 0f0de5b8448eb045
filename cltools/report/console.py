"""Colour on a terminal. Nothing printed here is read as markup."""

from rich.console import Console
from rich.text import Text

from cltools.report.text import printable


def make_console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, soft_wrap=True, markup=False, highlight=False, emoji=False)


def styled(*parts: str | tuple[str, str]) -> Text:
    """Each part is plain text, or text and its style."""
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((printable(text), style) for text, style in pairs))
