"""Type a call: to one of the file's functions, to a built-in, or to a block."""

from abc import ABC, abstractmethod
from contextlib import suppress

from cltools.grammar import tree
from cltools.language.names import looks_like_macro
from cltools.semantics import overloads, typed
from cltools.semantics.environment.scopes import Prototype
from cltools.semantics.operations.conversions import Mismatch, convert, is_null
from cltools.semantics.operations.ranking import Argument, best_matches, refusal
from cltools.semantics.operations.special_calls import (
    UNEVALUATED,
    Arguments,
    block_signature,
    reinterpreted,
    special_result,
)
from cltools.semantics.program import UndeclaredUse
from cltools.semantics.typer.initializers import Initializers
from cltools.semantics.types import ERROR, NAMED_TYPES, Signature


class Calls(Initializers, ABC):
    @abstractmethod
    def function(self, prototype: Prototype) -> typed.Function: ...

    def call(self, node: tree.Call) -> typed.Expression:
        callee = node.base
        while isinstance(callee, tree.Parenthesised):
            callee = callee.inner
        name = callee.text if isinstance(callee, tree.Name) else ""
        symbol = self.scopes.names.get(name)
        own = symbol if isinstance(symbol, tuple) else ()
        if not own and (symbol or not self.scopes.predeclared.has_function(name)):
            return self._not_a_function(node, name)
        arguments = tuple([self.value(argument) for argument in node.arguments])
        given = tuple([Argument(each.type, is_null(each)) for each in arguments])
        if (ERROR, False) in given:
            return typed.Invalid(node.at, ERROR)
        if own:
            return self._own(callee.at, own, arguments, given)
        return self._built_in(node.at, name, arguments, given)

    def _built_in(
        self, at: int, name: str, arguments: Arguments, given: tuple[Argument, ...]
    ) -> typed.Expression:
        if not overloads.is_special(name):
            signature = self.scopes.predeclared.resolve(name, given)
            return typed.BuiltinCall(
                at, signature.result, name, _passed(name, signature, arguments)
            )
        if name == "ATOMIC_VAR_INIT" or name.startswith("as_"):
            _check_count(name, 1, arguments)
            target = NAMED_TYPES.get(name.removeprefix("as_"))
            if target is None:
                return arguments[0]
            return typed.BuiltinCall(at, reinterpreted(given[0].type, target), name, arguments)
        if name in UNEVALUATED:
            _check_count(name, 1, arguments)
            return typed.BuiltinCall(at, UNEVALUATED[name], name, ())
        self.scopes.doubt(at, f"{name} is not followed")
        result = special_result(name, arguments, self.scopes.predeclared.dialect)
        return typed.BuiltinCall(at, result, name, arguments)

    def _own(
        self, at: int, own: tuple[Prototype, ...], arguments: Arguments, given: tuple[Argument, ...]
    ) -> typed.Expression:
        chosen, name = own[0], own[0].name
        is_built_in = self.scopes.predeclared.has_function(name)
        if own[1:] or (is_built_in and chosen.is_overloadable):
            declared = {each.type: each for each in own}
            if any(ERROR in signature.parameters for signature in declared):
                return typed.Invalid(at, ERROR)
            best = best_matches(declared, given)
            if not best and is_built_in:
                return self._built_in(at, name, arguments, given)
            if len(best) != 1:
                raise refusal(name, given, best)
            chosen = declared[best[0]]
        self.scopes.link(at, (name, chosen.type.parameters))
        arguments = _passed(name, chosen.type, arguments)
        function = self.function(chosen)
        if is_built_in and not function.type_definition and not overloads.is_special(name):
            with suppress(Mismatch):  # a prototype of a built-in still means the built-in
                if self.scopes.predeclared.resolve(name, given) == chosen.type:
                    return typed.BuiltinCall(at, chosen.type.result, name, arguments)
        return typed.Call(at, chosen.type.result, function, arguments)

    def _not_a_function(self, node: tree.Call, name: str) -> typed.Expression:
        scopes = self.scopes
        role, self.role = self.role, "function" if name else self.role
        type = self.expression(node.base).type
        self.role = role
        start = len(scopes.notes)
        arguments = tuple([self.value(argument) for argument in node.arguments])
        if type is ERROR:
            if looks_like_macro(name):
                # A macro's arguments need not be declared: it may have meant to paste them.
                uses = scopes.take(UndeclaredUse, start)
                scopes.notes += [use for use in uses if looks_like_macro(use.name)]
            return typed.Invalid(node.at, ERROR)
        if signature := block_signature(type):
            scopes.doubt(node.at, "a block is not followed")
            passed = _passed("this block", signature, arguments)
            return typed.BuiltinCall(node.at, signature.result, "a block", passed)
        hides = f"the variable {name} hides the built-in" if overloads.is_builtin(name) else ""
        message = f"a `{type}` cannot be called"
        return scopes.fault(node.at, message, node, help=hides, kind="not-callable")


def _check_count(name: str, wanted: int, arguments: Arguments, variadic: bool = False) -> None:
    if len(arguments) < wanted or (len(arguments) > wanted and not variadic):
        takes = f"{wanted} argument{'s' * (wanted != 1)}"
        raise Mismatch(f"{name} takes {takes}, but is given {len(arguments)}")


def _passed(name: str, signature: Signature, arguments: Arguments) -> Arguments:
    _check_count(name, len(signature.parameters), arguments, signature.variadic)
    passed = list(arguments)
    for n, wanted in enumerate(signature.parameters):
        try:
            passed[n] = convert(arguments[n], wanted)
        except Mismatch as error:
            message = f"{error} for argument {n + 1} of {name}"
            raise Mismatch(message, arguments[n].at, error.help) from None
    return tuple(passed)
