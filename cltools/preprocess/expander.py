"""Macro expansion.

Pending tokens lie on a stack, last token first. Expanding a macro pushes its body and disables the
macro until reading passes below the depth at which the body was pushed. A disabled macro's name is
painted, and a painted name is never expanded again. These are the rules that clang and GCC follow
where the C standard leaves the choice open.
"""

from collections.abc import Callable

from msgspec.structs import replace

from cltools.preprocess.macros import Macro
from cltools.preprocess.origins import options_behind, place
from cltools.preprocess.tokens import FAILED_EXPANSION, TOKEN, MacroCall, PreprocessError, Token
from cltools.preprocess.trace import Step

MOST_TOKENS = 10_000_000
_CHARACTERS_PER_TOKEN = 8

# A macro that the preprocessor computes, such as `__LINE__`: from its name to its replacement.
Computed = Callable[[Token], str]


class Expander:
    def __init__(self, macros: dict[str, Macro | Computed]) -> None:
        self.macros = macros
        # Failed calls. Each leaves one FAILED_EXPANSION token, and expansion goes on.
        self.errors: list[PreprocessError] = []
        self._disabled: set[str] = set()
        self.budget = MOST_TOKENS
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
            arguments: list[list[Token]] | None = []
            if macro.parameters is not None:
                if not pending or pending[-1].text != "(":
                    output.append(token)
                    continue
                arguments = self._take_arguments(macro, pending, open_macros)
            if arguments is None:
                if held is None:
                    message = f"the call of {token.text} is never closed with `)`"
                    output.append(self._fail(PreprocessError(token, message, (token.text,))))
                else:
                    held += [token, *reversed(pending)]
                break
            if steps is None:
                body = self._substitute(macro, token, arguments, condition)
            else:
                inner: dict[int, list[Step]] = {}
                body = self._substitute(macro, token, arguments, condition, inner)
                length = 1 + waiting - len(pending)
                steps.append(Step(token, macro, len(output), length, body, arguments, inner))
            self.budget -= len(body) + 1
            if self.budget < 0:
                message = f"expanding this file takes more than {MOST_TOKENS:,} tokens"
                raise PreprocessError(token, message)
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
    ) -> list[list[Token]] | None:
        """Pop a parenthesised argument list, or return None if it does not close."""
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
                    return arguments
                nesting -= 1
            elif text in disabled:
                self._leave(open_macros, depth)
                if text in disabled:
                    token = replace(token, painted=True)
            current.append(token)
        return None

    def _substitute(
        self,
        macro: Macro,
        name: Token,
        arguments: list[list[Token]],
        condition: bool,
        inner: dict[int, list[Step]] | None = None,
    ) -> list[Token]:
        wanted = len(macro.parameters or ())
        if macro.variadic and len(arguments) == wanted - 1:
            arguments.append([])
        if len(arguments) != wanted and (wanted or arguments != [[]]):
            return [self._fail(_wrong_count(macro, name, len(arguments)))]
        via = MacroCall(name, macro.name)
        expanded: dict[int, list[Token]] = {}
        body: list[Token] = []
        left_is_empty = False
        for token, use, index, pasted in macro.slots:
            spaced = token.spaced if body else name.spaced
            if use == "literal" or use == "string":
                text = (
                    token.text if use == "literal" else self._charged(_stringify(arguments[index]))
                )
                piece = [Token(text, spaced, token.source, token.offset, via)]
            else:
                if use == "expanded" and index not in expanded:
                    steps = None if inner is None else inner.setdefault(index, [])
                    expanded[index] = self.expand(
                        arguments[index], condition=condition, steps=steps
                    )
                piece = expanded[index] if use == "expanded" else arguments[index]
                if piece and piece[0].spaced != spaced:
                    piece = [replace(piece[0], spaced=spaced), *piece[1:]]
            if not pasted or left_is_empty:
                body += piece
                left_is_empty = not piece
            elif macro.variadic and index == wanted - 1 and body[-1].text == ",":
                # GNU's `, ## __VA_ARGS__` drops the comma when there is nothing to follow it.
                left_is_empty = not piece
                body[-1:] = [body[-1], *piece] if piece else []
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
        text = token.text
        if text[0] in "\"'":
            text = text.replace("\\", "\\\\").replace('"', '\\"')
        words.append(f" {text}" if token.spaced and words else text)
    return f'"{"".join(words)}"'


def _wrong_count(macro: Macro, name: Token, given: int) -> PreprocessError:
    parameters = macro.parameters or ()
    least = len(parameters) - macro.variadic
    takes = f"{'at least ' * macro.variadic}{least} argument{'s' * (least != 1)}"
    return PreprocessError(
        name,
        f"{name.text} takes {takes}, but is given {given}",
        (name.text,),
        f"it is defined as {name.text}({', '.join(parameters)}) at {place(macro.name)}",
    )
