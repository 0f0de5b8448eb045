"""Type a call, to one of the file's functions or to a built-in."""

from abc import ABC

from cltools.grammar import tree
from cltools.language.names import looks_like_macro
from cltools.semantics import typed
from cltools.semantics.conversions import Mismatch, as_value, convert, has_error
from cltools.semantics.initializers import Initializers
from cltools.semantics.overloads import best_match, is_builtin, resolve_builtin
from cltools.semantics.types import ERROR, Signature

Arguments = tuple[typed.Expression, ...]


class Calls(Initializers, ABC):
    def call(self, node: tree.Call) -> typed.Expression:
        callee = node.base
        while isinstance(callee, tree.Parenthesised):
            callee = callee.inner
        name = callee.text if isinstance(callee, tree.Name) else ""
        symbol = self.scopes.lookup(name)
        overloads = symbol if isinstance(symbol, list) else []
        built_in = is_builtin(name) and (symbol is None or bool(overloads))
        if not overloads and not built_in:
            return self._uncallable(node, name)
        arguments = tuple(as_value(self.expression(argument)) for argument in node.arguments)
        given = tuple(argument.type for argument in arguments)
        declared = {function.type: function for function in overloads}
        if any(map(has_error, given)):
            return typed.Invalid(node.at, ERROR)
        candidates = [*declared]
        if built_in and (standard := resolve_builtin(name, given)):
            candidates.append(standard)
        lone = len(candidates) == 1
        signature = candidates[0] if lone else best_match(candidates, given)
        if signature is None:
            raise Mismatch(f"no form of {name} takes ({', '.join(map(str, given))})")
        arguments = _passed(name, signature, arguments)
        if signature in declared and (declared[signature].body or not built_in):
            return typed.Call(node.at, signature.result, declared[signature], arguments)
        return typed.BuiltinCall(node.at, signature.result, name, arguments)

    def _uncallable(self, node: tree.Call, name: str) -> typed.Expression:
        callee = self.expression(node.base)
        undeclared = self.scopes.undeclared
        before = len(undeclared)
        for argument in node.arguments:
            self.expression(argument)
        if looks_like_macro(name):
            # A macro's arguments need not be declared: it may have meant to paste them.
            undeclared[before:] = [use for use in undeclared[before:] if looks_like_macro(use.name)]
        if has_error(callee.type):
            return typed.Invalid(node.at, ERROR)
        raise Mismatch(f"a `{callee.type}` cannot be called")


def _passed(name: str, signature: Signature, arguments: Arguments) -> Arguments:
    wanted = len(signature.parameters)
    if len(arguments) < wanted or (len(arguments) > wanted and not signature.variadic):
        takes = f"{wanted} argument{'s' * (wanted != 1)}"
        raise Mismatch(f"{name} takes {takes}, but is given {len(arguments)}")
    return (*map(convert, arguments, signature.parameters), *arguments[wanted:])
