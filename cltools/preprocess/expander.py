"""Macro expansion.

Pending tokens lie on a stack, last token first. Expanding a macro pushes its body and disables the
macro until reading passes below the depth at which the body was pushed. A disabled macro's name is
painted, and a painted name is never expanded again. These are the rules that clang and GCC follow
where the C standard leaves the choice open.
"""

from collections.abc import Callable

from msgspec.structs import replace

from cltools.preprocess.macros import Macro, Slot
from cltools.preprocess.origins import options_behind, place
from cltools.preprocess.tokens import (
    FAILED_EXPANSION,
    TOKEN,
    MacroCall,
    PreprocessError,
    Token,
    quoted,
)
from cltools.preprocess.trace import Step

MOST_TOKENS = 5_000_000
MOST_NESTED_CALLS = 1_000
LONGEST_PASTE = 1_024
_CHARACTERS_PER_TOKEN = 8
# The variable arguments of a call that has none. It is never changed.
_LEFT_OUT: list[Token] = []

# A macro that the preprocessor computes, such as `__LINE__`: from its name to its replacement.
Computed = Callable[[Token], str]


class Expander:
    def __init__(self, macros: dict[str, Macro | Computed]) -> None:
        self.macros = macros
        # Failed calls. Each leaves one FAILED_EXPANSION token, and expansion goes on.
        self.errors: list[PreprocessError] = []
        self._disabled: set[str] = set()
        # Tokens read and made.
        self.budget = MOST_TOKENS
        self._nesting = 0
        # Every text that was looked up in `macros`, since a caller last emptied this.
        self.read: set[str] = set()

    def expand(
        self,
        tokens: list[Token],
        *,
        condition: bool = False,
        held: list[Token] | None = None,
        steps: list[Step] | None = None,
    ) -> list[Token]:
        """Expand `tokens`. In a `condition`, the operand of `defined` is left alone.

        If more text may follow, pass `held`: a call that is still open at the end goes there.
        If `steps` is given, each call is recorded in it.
        """
        macros, disabled, read = self.macros, self._disabled, self.read
        output: list[Token] = []
        pending = tokens[::-1]
        self.budget -= len(tokens)
        open_macros: list[tuple[int, str]] = []
        while pending:
            token = pending.pop()
            read.add(token.text)
            macro = macros.get(token.text)
            if macro is None or token.painted or (condition and _follows_defined(output)):
                output.append(token)
                continue
            self._leave(open_macros, len(pending))
            if token.text in disabled:
                output.append(replace(token, painted=True))
                continue
            if not isinstance(macro, Macro):
                output.append(replace(token, text=macro(token)))
                if steps is not None:
                    steps.append(Step(token, None, len(output) - 1, 1, output[-1:]))
                continue
            waiting = len(pending)
            end = token
            arguments: list[list[Token]] | None = []
            if macro.parameters is not None:
                if not pending or pending[-1].text != "(":
                    output.append(token)
                    continue
                arguments, end = self._take_arguments(macro, pending, open_macros)
            if arguments is None:
                if held is None:
                    message = f"the call of {token.text} is never closed with `)`"
                    output.append(self._fail(PreprocessError(token, message, (token.text,))))
                else:
                    held += [token, *reversed(pending)]
                if self.budget < 0:
                    raise _too_much(token)
                break
            inner: dict[int, list[Step]] | None = None if steps is None else {}
            if (
                arguments
                and len(arguments) != macro.arity
                and (error := _miscount(macro, token, arguments))
            ):
                body = [self._fail(error)]
            else:
                via = MacroCall(token, macro.name, end)
                body = self._substitute(macro.slots, macro, via, arguments, {}, condition, inner)
            if steps is not None:
                length = 1 + waiting - len(pending)
                steps.append(Step(token, macro, len(output), length, body, arguments, inner or {}))
            self.budget -= len(body) + 1
            if self.budget < 0:
                raise _too_much(token)
            open_macros.append((len(pending), token.text))
            disabled.add(token.text)
            pending += reversed(body)
        self._leave(open_macros, -1)
        return output

    def _leave(self, open_macros: list[tuple[int, str]], depth: int) -> None:
        while open_macros and open_macros[-1][0] > depth:
            self._disabled.remove(open_macros.pop()[1])

    def _fail(self, error: PreprocessError) -> Token:
        self.errors.append(error)
        return replace(error.token, text=FAILED_EXPANSION)

    def _take_arguments(
        self, macro: Macro, pending: list[Token], open_macros: list[tuple[int, str]]
    ) -> tuple[list[list[Token]] | None, Token]:
        """Pop a parenthesised argument list, or None if it does not close, and its last token."""
        most = len(macro.parameters or ()) if macro.variadic else len(pending)
        disabled = self._disabled
        current: list[Token] = []
        arguments = [current]
        nesting = 0
        for depth in range(len(pending) - 2, -1, -1):
            token = pending[depth]
            text = token.text
            if text == "," and not nesting and len(arguments) < most:
                arguments.append(current := [])
                continue
            if text == "(":
                nesting += 1
            elif text == ")":
                if not nesting:
                    del pending[depth:]
                    self._leave(open_macros, depth)
                    return arguments, token
                nesting -= 1
            elif text in disabled:
                self._leave(open_macros, depth)
                if text in disabled:
                    token = replace(token, painted=True)
            current.append(token)
        return None, pending[0]

    def _substitute(
        self,
        slots: tuple[Slot, ...],
        macro: Macro,
        via: MacroCall,
        arguments: list[list[Token]],
        expanded: dict[int, list[Token]],
        condition: bool,
        inner: dict[int, list[Step]] | None,
    ) -> list[Token]:
        """`expanded` holds the arguments that have been expanded so far."""
        name = via.name
        last = macro.arity - 1
        body: list[Token] = []
        left_is_empty = False
        for token, use, index, pasted in slots:
            spaced = token.spaced if body else name.spaced
            if use == "literal":
                piece = [Token(token.text, spaced, token.source, token.offset, via)]
            else:
                if use == "raw" or use == "string":
                    piece = arguments[index]
                else:
                    at = index if use == "expanded" else last
                    if at not in expanded:
                        self._nesting += 1
                        if self._nesting > MOST_NESTED_CALLS or self.budget < 0:
                            raise _too_much(name) if self.budget < 0 else _too_deep(name)
                        steps = None if inner is None else inner.setdefault(at, [])
                        expanded[at] = self.expand(arguments[at], condition=condition, steps=steps)
                        self._nesting -= 1
                    piece = expanded[at]
                    if use != "expanded" and piece:
                        inside = macro.optionals[index]
                        piece = self._substitute(
                            inside, macro, via, arguments, expanded, condition, inner
                        )
                if use == "string" or use == "optional string":
                    text = self._charged(_stringify(piece))
                    piece = [Token(text, spaced, token.source, token.offset, via)]
                elif piece and piece[0].spaced != spaced:
                    piece = [replace(piece[0], spaced=spaced), *piece[1:]]
                if len(body) > self.budget:
                    raise _too_much(name)
            if not pasted or left_is_empty:
                body += piece
                left_is_empty = not piece
            elif macro.variadic and use == "raw" and index == last and body[-1].text == ",":
                # GNU's `, ## __VA_ARGS__` drops the comma for `F(a)`, though not for `F(a,)`.
                left_is_empty = not piece
                body[-1:] = [] if piece is _LEFT_OUT else [body[-1], *piece]
            elif piece:
                body[-1] = self._paste(body[-1], piece[0], token, via)
                body += piece[1:]
        return body

    def _charged(self, text: str) -> str:
        """`#` and `##` can double a token's length at every step, so long ones count as many."""
        self.budget -= len(text) // _CHARACTERS_PER_TOKEN
        return text

    def _paste(self, left: Token, right: Token, site: Token, via: MacroCall) -> Token:
        text = self._charged(left.text + right.text)
        if len(text) > LONGEST_PASTE:
            raise PreprocessError(
                via.name, f"`##` makes a token of over {LONGEST_PASTE:,} characters", kind="limit"
            )
        joined = Token(text, left.spaced, site.source, site.offset, via, (left, right))
        if text.isidentifier() or TOKEN.fullmatch(text):
            return joined
        if FAILED_EXPANSION in text:
            return replace(joined, text=FAILED_EXPANSION)
        message = f"pasting `{left.text}` and `{right.text}` does not give one token"
        return self._fail(PreprocessError(joined, message, tuple(options_behind(joined))))


def _follows_defined(output: list[Token]) -> bool:
    last = [token.text for token in output[-2:]]
    return last[-1:] == ["defined"] or last == ["defined", "("]


def _stringify(tokens: list[Token]) -> str:
    words: list[str] = []
    for token in tokens:
        text = quoted(token.text)[1:-1] if token.text[-1] in "\"'" else token.text
        words.append(f" {text}" if token.spaced and words else text)
    return f'"{"".join(words)}"'


def _too_much(name: Token) -> PreprocessError:
    return PreprocessError(
        name, f"expanding this file takes more than {MOST_TOKENS:,} tokens", kind="limit"
    )


def _too_deep(name: Token) -> PreprocessError:
    return PreprocessError(
        name, f"macro calls nest more than {MOST_NESTED_CALLS:,} deep", kind="limit"
    )


def _miscount(macro: Macro, name: Token, arguments: list[list[Token]]) -> PreprocessError | None:
    """None if only the variable arguments are missing, which are then added as an empty one."""
    parameters, given = macro.parameters or (), len(arguments)
    if macro.variadic and given == len(parameters) - 1:
        arguments.append(_LEFT_OUT)
        return None
    if not parameters and arguments == [[]]:
        return None
    least = len(parameters) - macro.variadic
    takes = f"{'at least ' * macro.variadic}{least} argument{'s' * (least != 1)}"
    return PreprocessError(
        name,
        f"{name.text} takes {takes}, but is given {given}",
        (name.text,),
        f"it is defined as {name.text}({', '.join(parameters)}) at {place(macro.name)}",
    )
