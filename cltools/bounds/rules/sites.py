"""Where an access stands, as the findings about it say."""

from cltools.bounds.machine import Access
from cltools.preprocess.origins import place, written
from cltools.preprocess.tokens import Token


def call_notes(access: Access, tokens: tuple[Token, ...]) -> list[str]:
    callers = (tokens[index] for index in reversed(access.site[:-1]))
    return [f"in {token.text}, called at {place(written(token))}" for token in callers]
