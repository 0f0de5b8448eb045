"""Other options under which a symptom might go away."""

import re
from collections.abc import Iterator
from itertools import islice

from cltools.discover.defines import SWITCH, Changes, is_number
from cltools.discover.families import family_values, joint_values, option_of, selectors, shape_of
from cltools.discover.flips import Flipper
from cltools.discover.guesses import NUMBERS, TYPES, Guesses, by_context, is_type, named_in
from cltools.discover.spans import (
    argument_count,
    function_start,
    statement_around,
    what_it_rests_on,
)
from cltools.discover.trial import Lab, Symptom, Trial
from cltools.language.names import looks_like_macro
from cltools.preprocess.expansion import Decision
from cltools.preprocess.macros import Macro
from cltools.preprocess.origins import calls_behind, lineage, options_behind, options_read, written
from cltools.preprocess.tokens import Token
from cltools.semantics.rules.guards import hidden_declarations

_VALUES_TRIED = 9
_LAST_VALUES_TRIED = 2
_MOST_DECISIONS = 20
_WAYS_TO_FLIP = 3
_MOST_NAMES_FOLLOWED = 12
_BUILT_IN_BY_ARITY = ("=get_work_dim", "=fabs", "=max", "=clamp")


class Repairs:
    def __init__(self, lab: Lab, guesses: Guesses, flipper: Flipper) -> None:
        self._lab = lab
        self._guesses = guesses
        self._flipper = flipper

    def tokens_behind(self, symptom: Symptom, trial: Trial) -> list[Token]:
        if symptom.index is None or trial.program is None:
            return [symptom.token]
        rest = what_it_rests_on(trial.expansion.tokens, symptom.index, trial.program)
        return [symptom.token, *rest]

    def suspects(self, symptom: Symptom, trial: Trial) -> list[str]:
        """The made-up macros that went into the faulty code, nearest first."""
        is_plain_name = symptom.kind == "undeclared" and not symptom.token.via
        tokens = [] if is_plain_name else self.tokens_behind(symptom, trial)
        if symptom.kind == "syntax" and symptom.index is not None:
            span = statement_around(trial.expansion.tokens, symptom.index)
            tokens = [symptom.token, *trial.expansion.tokens[span.start : span.stop]]
        names = [*sorted(options_read(tokens[:1])), *sorted(options_read(tokens))]
        return [name for name in dict.fromkeys(names) if name in trial.defines]

    def other_values(self, symptom: Symptom, trial: Trial) -> Iterator[Changes]:
        """Each macro's best alternative comes before any macro's second best."""
        defines = trial.defines
        suspects = self.suspects(symptom, trial)
        deciding = [name for each in self.decisions(symptom, trial) for name in each.causes]
        names = [
            n for n in dict.fromkeys([*suspects, *deciding]) if defines.get(n, SWITCH) != SWITCH
        ]
        if symptom.kind == "syntax" and not options_behind(symptom.token):
            # The file offers this macro for this value, and its text does not parse.
            selecting = selectors(symptom.token)
            names = [name for name in names if name not in selecting]
            deciding = [name for name in deciding if name not in selecting]
        menus = [self._alternatives(name, symptom, trial) for name in names]
        together = [
            [dict.fromkeys(group, value) for value in values] if len(group) > 1 else []
            for values, fits in ((TYPES, is_type), (NUMBERS[:5], is_number))
            for group in [[name for name in names if fits(defines[name])]]
        ]
        together.append(list(self._joint_values(symptom.token, trial)))
        for rank in range(_VALUES_TRIED):
            for name, menu in zip(names, menus, strict=True):
                yield from ({name: value} for value in menu[rank : rank + 1])
            yield from (changes for group in together for changes in group[rank : rank + 1])
        for name in filter(self._lab.survey.is_free, dict.fromkeys(deciding)):
            # What the file falls back on when none of its cases applies was not made up.
            if name in defines or name not in self._lab.survey.fallbacks:
                yield from ({name: f"={word}"} for word in self._lab.survey.equal_to(name))
        if symptom.kind == "undeclared" and looks_like_macro(symptom.message) and not suspects:
            # The file defines it in some arms, and leaves it to the host in this one.
            yield from (
                {symptom.message: value} for value in self._guesses.menu(symptom.message)[:2]
            )
        # The name may be a variable here, and a macro only for some other kernel.
        yield from ({name: None} for name in suspects[:2])

    def last_resorts(self, symptom: Symptom, trial: Trial) -> Iterator[Changes]:
        """The macros that seem to have no part in it, in case that is wrong."""
        if symptom.index is None or symptom.kind == "syntax":
            return
        tokens, defines = trial.expansion.tokens, trial.defines
        names = options_read(tokens[function_start(tokens, symptom.index) : symptom.index])
        if symptom.kind == "type":
            # A type may be wrong here, and yet unable to change alone.
            for call in {
                each.name.text: each for each in calls_behind(tokens) if each.name.parts
            }.values():
                yield from islice(self._joint_values(call.name, trial), _VALUES_TRIED)
            names |= defines.keys()
            types = [name for name, rest in defines.items() if is_type(rest)]
            yield from (dict.fromkeys(types, value) for value in TYPES[:4] if len(types) > 1)
        for name in sorted(names.intersection(defines).difference(self.suspects(symptom, trial))):
            if defines[name] != SWITCH and (symptom.kind == "type" or not is_type(defines[name])):
                values = self._alternatives(name, symptom, trial)[:_LAST_VALUES_TRIED]
                yield from ({name: value} for value in values)

    def _joint_values(self, token: Token, trial: Trial) -> Iterator[dict[str, str]]:
        for values in joint_values(shape_of(token, option_of), trial):
            if values.keys() <= trial.defines.keys():
                yield {name: f"={value}" for name, value in values.items()}

    def _alternatives(self, name: str, symptom: Symptom, trial: Trial) -> list[str]:
        current = trial.defines[name]
        offered: list[str] = []
        span = statement_around(trial.expansion.tokens, symptom.index or 0)
        others = trial.expansion.tokens[span.start : span.stop] if symptom.kind == "syntax" else ()
        for token in (token for token in (symptom.token, *others) if token.parts):
            shape = shape_of(token, lambda piece: name * (option_of(piece) == name))
            if (name,) in shape:
                members = self._guesses.ranked(name, family_values(shape, name, trial))
                offered += members if token is symptom.token or current not in members else ()
        offered += self._by_use(name, symptom, trial)
        usual = TYPES if is_type(current) else ()
        values = [*offered, *named_in(symptom.message, current), *self._guesses.menu(name), *usual]
        is_a_type = is_type(current) and symptom.kind == "type"
        return [
            each
            for each in dict.fromkeys(values)
            if each != current and (is_type(each) or not is_a_type)
        ]

    def _by_use(self, name: str, symptom: Symptom, trial: Trial) -> Iterator[str]:
        """A guard asks for a macro before any use of it has been seen, so its value may not fit."""
        tokens, current = trial.expansion.tokens, trial.defines[name]
        for index in statement_around(tokens, symptom.index) if symptom.index is not None else ():
            token = tokens[index]
            if token.parts or option_of(token) != name or current != f"={token.text}":
                continue
            is_called = index + 1 < len(tokens) and tokens[index + 1].text == "("
            if is_called and not is_type(current):
                yield from self._callees(argument_count(tokens, index + 1), trial)
            if is_number(current):
                yield from by_context(tokens, index)

    def _callees(self, count: int, trial: Trial) -> list[str]:
        """The file's own macros that take so many arguments, and a built-in that does."""
        source = self._lab.files.source(self._lab.base.file)
        own = [
            f"={name}"
            for change in trial.expansion.history
            if not isinstance(change, str)
            for name, macro in change.items()
            if isinstance(macro, Macro) and macro.name.source is source
            if macro.parameters is not None and len(macro.parameters) == count
        ]
        return [*own[:2], *_BUILT_IN_BY_ARITY[count : count + 1]]

    def other_arms(self, symptom: Symptom, trial: Trial) -> Iterator[Changes]:
        for decision in self.decisions(symptom, trial):
            yield from self._flipper.flips(decision, trial.expansion, trial.defines, _WAYS_TO_FLIP)

    def decisions(self, symptom: Symptom, trial: Trial) -> list[Decision]:
        """The conditionals that chose the faulty code, or dropped what it needs."""
        expansion = trial.expansion
        if symptom.kind == "refusal":
            around = self._lab.survey.around(symptom.token.source, symptom.token.offset)
            groups = [(arm.source, arm.group_end) for arm in reversed(around)]
            return [
                each
                for group in groups
                for each in expansion.decisions
                if (each.directive.source, each.directive.group_end) == group
            ]
        tokens = self.tokens_behind(symptom, trial)
        names = [symptom.token.text] if symptom.kind != "type" else []
        if symptom.kind == "syntax":
            names += [token.text for token in tokens if token.text in self._lab.survey.internal]
        found = [
            hidden.decision
            for name in list(dict.fromkeys(filter(re.compile(r"\w").match, names)))[
                :_MOST_NAMES_FOLLOWED
            ]
            for hidden in hidden_declarations(name, expansion)
        ]
        if "#pragma" in symptom.lacking:
            found += (each for each in expansion.decisions if _hides_a_pragma(each))
        site = written(symptom.token)
        places = [site, *lineage(symptom.token), *tokens]
        places += (call.definition for call in calls_behind(tokens))
        spots = {(token.source, token.offset) for token in places}
        reach = self._reach(symptom, trial)
        for decision in reversed(expansion.decisions):
            arm = decision.directive
            holds = any(
                source is arm.source and arm.end <= at < arm.group_end for source, at in spots
            )
            is_within = arm.source is site.source and arm.start in reach
            if holds or is_within:
                found.append(decision)
        return list({each.directive: each for each in found}.values())[:_MOST_DECISIONS]

    def _reach(self, symptom: Symptom, trial: Trial) -> range:
        """The faulty statement's stretch of the source, out to the statements beside it."""
        if symptom.index is None:
            return range(0)
        tokens = trial.expansion.tokens
        span = statement_around(tokens, symptom.index)
        first, last = written(tokens[max(span.start - 1, 0)]), written(tokens[span[-1]])
        return range(first.offset, last.offset) if first.source is last.source else range(0)


def _hides_a_pragma(decision: Decision) -> bool:
    return "OPENCL EXTENSION" in decision.directive.source.code[slice(*decision.hidden)]
