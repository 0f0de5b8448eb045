"""Find changes to the options that make one condition come out the other way.

The condition is evaluated again, with the macros that were in force there. Each evaluation names
the macros that decided it, so the search only ever changes one of those.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice

from cltools.discover.defines import SWITCH, Changes, Defines
from cltools.discover.trial import Lab
from cltools.language.literals import integer_literal
from cltools.preprocess.conditions import STANDARD_NAMES, decide
from cltools.preprocess.expander import Expander
from cltools.preprocess.expansion import Decision, Expansion
from cltools.preprocess.origins import calls_behind, options_read
from cltools.preprocess.tokens import PreprocessError, Token
from cltools.semantics.rules.guards import hidden_declarations

_MOST_EVALUATIONS = 200
_COST_OF_AN_EVALUATION = 50
_USUAL_NUMBERS = (1, 0, 2, 4, 8, 16, 3, 32, 64)


class Flipper:
    def __init__(self, lab: Lab, first_guess: Callable[[str], str]) -> None:
        self._lab = lab
        self._survey = lab.survey
        self._first_guess = first_guess

    def flips(
        self, decision: Decision, expansion: Expansion, defines: Defines, most: int = 1
    ) -> list[Changes]:
        """Up to `most` ways, each starting from another macro."""

        def solutions(of: Decision) -> Iterator[Changes]:
            return _Search(self._lab, self._choices, of, expansion, defines).solutions({})

        if found := list(islice(solutions(decision), most)):
            return found
        # It may hang on a macro that the file defines in an arm that was dropped.
        earlier = (
            hidden.decision
            for name in filter(self._survey.internal.__contains__, decision.causes)
            for hidden in hidden_declarations(name, expansion)
            if hidden.is_macro
            and hidden.decision.epoch <= decision.epoch
            and hidden.decision is not decision
        )
        ways = (way for each in earlier for way in solutions(each))
        return list(islice(ways, most))

    def _choices(self, name: str, numbers: list[int], by_value: bool) -> Iterator[str | None]:
        if not by_value:
            yield None
            yield self._first_guess(name) if name in self._survey.valued else SWITCH
            return
        compared = self._survey.compared.get(name, {})
        yield from (f"={word}" for word in compared if word in self._survey.internal)
        near = (number + step for step in (1, -1) for number in numbers if number + step >= 0)
        listed = (found[0] for word in compared if (found := integer_literal(word)))
        yield from (
            f"={number}" for number in dict.fromkeys([*numbers, *listed, *_USUAL_NUMBERS, *near])
        )


class _Search:
    def __init__(
        self,
        lab: Lab,
        choices: Callable[[str, list[int], bool], Iterator[str | None]],
        decision: Decision,
        expansion: Expansion,
        defines: Defines,
    ) -> None:
        self._lab = lab
        self._choices = choices
        self._decision = decision
        self._expansion = expansion
        self._macros_at = cache(expansion.macros_at)
        self._defines = defines
        self._evaluations = 0

    def solutions(self, changes: Changes) -> Iterator[Changes]:
        self._evaluations += 1
        if self._evaluations > _MOST_EVALUATIONS:
            self._lab.gave_up = True
            return
        try:
            taken, causes, tokens, undefined = self._evaluate(self._decision, changes)
        except PreprocessError:
            return
        is_free = self._lab.survey.is_free
        # A host would not leave a compared macro undefined, so neither does a solution.
        causes = [name for name in undefined if is_free(name)][:1] or causes
        if taken != self._decision.taken and not any(map(is_free, undefined)):
            if self._is_still_reached(changes):
                yield changes
            return
        numbers = [found[0] for token in tokens if (found := _own_number(token))]
        following = self._decision.directive.next_arm
        numbers += (
            (found[0] for token in following.tokens if (found := _own_number(token)))
            if following
            else ()
        )
        by_value = {call.name.text for call in calls_behind(tokens)} | _bare_names(tokens)
        for name in dict.fromkeys(causes):
            if name in changes or not is_free(name):
                continue
            current = self._defines.get(name)
            found_ways = (
                solution
                for choice in self._choices(name, numbers, name in by_value)
                if choice != current and (name in by_value or None in (choice, current))
                for solution in self.solutions({**changes, name: choice})
            )
            yield from islice(found_ways, 1)

    def _is_still_reached(self, changes: Changes) -> bool:
        """The conditions around it, and the earlier ones of its chain, must come out as before."""
        arm = self._decision.directive
        for other in self._expansion.decisions:
            before = other.directive
            is_on_the_way = (
                before.source is arm.source and before.start < arm.start < before.group_end
            )
            if is_on_the_way and any(
                name in before.text or name in other.causes for name in changes
            ):
                with suppress(PreprocessError):
                    if self._evaluate(other, changes)[0] != other.taken:
                        return False
        return True

    def _evaluate(
        self, decision: Decision, changes: Changes
    ) -> tuple[bool, list[str], list[Token], list[str]]:
        self._lab.spend(_COST_OF_AN_EVALUATION)
        macros = dict(self._macros_at(decision))
        for name, rest in changes.items():
            if rest is None:
                macros.pop(name, None)
            else:
                head, equals, body = (name + rest).partition("=")
                macros[name] = self._lab.files.option(head, body if equals else "1")
        tokens: list[Token] = []

        def expand(words: list[Token]) -> list[Token]:
            tokens.extend(Expander(macros).expand(words, condition=True))
            return tokens

        def is_defined(name: str) -> bool:
            return name in macros or name in STANDARD_NAMES

        value, undefined = decide(decision.directive, expand, is_defined, lambda _: False)
        return bool(value.number), [*value.causes], tokens, [token.text for token in undefined]


def _own_number(token: Token) -> tuple[int, str] | None:
    """A number that the file wrote, as opposed to an option's value."""
    return None if options_read([token]) else integer_literal(token.text)


def _bare_names(tokens: list[Token]) -> set[str]:
    """The names that stand for a value, and not after `defined`."""
    texts = [token.text for token in tokens if token.text != "("]
    return {text for before, text in zip(["", *texts], texts, strict=False) if before != "defined"}
