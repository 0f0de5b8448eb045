"""Type statements, declarations and whole programs."""

from collections.abc import Iterator

from msgspec.structs import replace

from cltools.grammar import tree
from cltools.language.names import looks_like_macro
from cltools.semantics import operators, typed
from cltools.semantics.conversions import Mismatch, convert, integer_value
from cltools.semantics.declarators import Attributes
from cltools.semantics.expressions import Expressions
from cltools.semantics.program import Program
from cltools.semantics.scopes import Scopes
from cltools.semantics.types import (
    ERROR,
    VOID,
    Array,
    Qualified,
    Signature,
    Type,
    is_integer,
    promoted,
)


def type_program(items: tuple[tree.Item, ...], standard: int) -> Program:
    return _Statements(Scopes(standard)).program(items)


class _Statements(Expressions):
    def __init__(self, scopes: Scopes) -> None:
        super().__init__(scopes)
        self._kernels: dict[str, typed.Function] = {}
        self._result: Type = ERROR

    def program(self, items: tuple[tree.Item, ...]) -> Program:
        scopes = self.scopes
        variables = []
        unparsed: frozenset[str] = frozenset()
        for item in items:
            scopes.base = item.offset
            match node := item.node:
                case tree.Function():
                    self._function(node)
                case tree.Declaration():
                    variables.append((item.offset, self._declaration(node)))
                case tree.Unparsed():
                    unparsed |= node.names
                    self._unparsed(node)
                case tree.Evaluate(expression=None):
                    pass
                case tree.Evaluate(expression=tree.Call(base=tree.Name() as name)) if (
                    self._may_be_macro(name)
                ):
                    scopes.missing(name.at, name.text)
                case _ if not (scopes.faults or scopes.undeclared):
                    message = "a statement outside any function: is there a `}` too many above?"
                    scopes.fault(0, message, "syntax-error")
        return Program(
            self._kernels,
            tuple(variables),
            tuple(scopes.undeclared),
            tuple(scopes.faults),
            tuple(scopes.doubts),
            scopes.declared,
            unparsed,
        )

    def block(self, node: tree.Block) -> typed.Block:
        with self.scopes.nested():
            return self._items(node)

    def _items(self, node: tree.Block) -> typed.Block:
        base = self.scopes.base
        statements = []
        for item in node.items:
            self.scopes.base = base + node.at + 1 + item.offset
            statements.append((item.offset, self._statement(item.node)))
        self.scopes.base = base
        return typed.Block(node.at, tuple(statements))

    def _statement(self, node: tree.Node) -> typed.Statement:
        at = node.at
        match node:
            case tree.Evaluate(expression=expression):
                return typed.Evaluate(at, self.value(expression) if expression else None)
            case tree.Declaration():
                return self._declaration(node)
            case tree.Block():
                return self.block(node)
            case tree.If():
                test, then = self._test(node.test), self._statement(node.then)
                return typed.If(
                    at, test, then, self._statement(node.otherwise) if node.otherwise else None
                )
            case tree.Loop():
                return self._loop(node)
            case tree.Return():
                return typed.Return(
                    at, self._converted(node.value, self._result) if node.value else None
                )
            case tree.Jump():
                return typed.Jump(at, node.keyword)
            case tree.Switch():
                value = self.value(node.value)
                value = convert(value, promoted(value.type)) if is_integer(value.type) else value
                return typed.Switch(at, value, self._statement(node.body))
            case tree.Case():
                label = self.value(node.value) if node.value else None
                return typed.Case(at, label, self._statement(node.statement))
            case tree.Unparsed():
                self._unparsed(node)
            case _:
                message = "a function inside a function: is a `}` missing above?"
                self.scopes.fault(at, message, "syntax-error")
        return typed.Evaluate(at, typed.Invalid(at, ERROR))

    def _test(self, node: tree.Node) -> typed.Expression:
        try:
            return operators.as_test(self.value(node))
        except Mismatch as mismatch:
            return self.scopes.fault(node.at, str(mismatch))

    def _converted(self, node: tree.Node, type: Type) -> typed.Expression:
        return self.value(node) if type is VOID else self.initial_value(node, type)

    def _loop(self, node: tree.Loop) -> typed.Statement:
        if hint := node.hint:
            self.attributes(hint.attributes)
            if (hint.words or hint.named or hint.qualifiers) and self.specified(
                hint
            ).type is not ERROR:
                self.scopes.fault(node.at, "expected a name before this loop", "syntax-error")
        with self.scopes.nested():
            start = self._statement(node.start) if node.start else None
            test = self._test(node.test) if node.test else None
            step = self.value(node.step) if node.step else None
            return typed.Loop(
                node.at, start, test, step, self._statement(node.body), node.tests_first
            )

    def _may_be_macro(self, name: tree.Name) -> bool:
        return looks_like_macro(name.text) and not self.is_known(name.text)

    def _unparsed(self, node: tree.Unparsed) -> None:
        suspect = next(filter(self._may_be_macro, node.suspects), None)
        if suspect:
            self.scopes.missing(suspect.at, suspect.text)
        else:
            self.scopes.fault(node.at, node.message, "syntax-error")
            if node.callee and not self.is_known(node.callee.text):
                self.scopes.missing(node.callee.at, node.callee.text)
        # Names spelt like macros stay open to blame: each is a cause of its own.
        self.scopes.excuse(
            frozenset(
                name for name in node.names if not (looks_like_macro(name) or self.is_known(name))
            )
        )
        result, self._result = self._result, ERROR
        for block in node.blocks:
            self.block(block)
        self._result = result

    def _declaration(self, node: tree.Declaration) -> typed.Declare:
        return typed.Declare(node.at, tuple(self._declared_variables(node)))

    def _declared_variables(
        self, node: tree.Declaration
    ) -> Iterator[tuple[typed.Variable, typed.Expression | None]]:
        base = self.specified(node.specifiers)
        for declarator in node.declarators:
            attributes = self.attributes(node.specifiers.attributes + declarator.attributes)
            declared = self.attributed(self.derived(base, declarator), attributes)
            name = declarator.name or ""
            if "typedef" in node.specifiers.qualifiers:
                self.scopes.declare(declarator.at, name, declared)
            elif isinstance(declared.type, Signature):
                self._prototype(node.specifiers, declarator, declared.type, attributes)
            else:
                is_shared = self.scopes.at_program_scope or "static" in node.specifiers.qualifiers
                yield self._variable(declarator, declared, "global" if is_shared else "private")

    def _variable(
        self, node: tree.Declarator, declared: Qualified, default_space: str
    ) -> tuple[typed.Variable, typed.Expression | None]:
        variable = typed.Variable(node.name or "", declared.type, declared.space or default_space)
        if node.name:
            self.scopes.declare(node.at, node.name, variable)
        if node.initializer is None:
            return variable, None
        value = self.initial_value(node.initializer, declared.type)
        if isinstance(declared.type, Array) and isinstance(value.type, Array):
            variable.type = value.type
        if declared.const or declared.space == "constant":
            variable.constant = integer_value(value)
        return variable, value

    def _prototype(
        self,
        specifiers: tree.Specifiers,
        node: tree.Declarator,
        signature: Signature,
        attributes: Attributes,
    ) -> typed.Function:
        name = node.name or ""
        known = self.scopes.lookup(name)
        overloads = known if isinstance(known, list) else []
        function = next((each for each in overloads if each.type == signature), None)
        if function is None:
            function = typed.Function(name, signature)
            self.scopes.declare(node.at, name, [*overloads, function])
        function.is_kernel |= "kernel" in specifiers.qualifiers
        function.work_group_size = attributes.get("reqd_work_group_size", function.work_group_size)
        return function

    def _function(self, node: tree.Function) -> None:
        scopes, declarator = self.scopes, node.declarator
        if [type(step) for step in declarator.derivations[-2:]] == [tree.Returning] * 2:
            # No function returns a function: this is `NAME(name)(parameters)`, unexpanded.
            scopes.missing(declarator.at, declarator.name or "")
            name = f"unexpanded {scopes.base}"
            declarator = replace(declarator, name=name, derivations=declarator.derivations[:-1])
        signature = self.derived(self.specified(node.specifiers), declarator).type
        header = declarator.derivations[-1] if declarator.derivations else None
        if not isinstance(signature, Signature) or not isinstance(header, tree.Returning):
            scopes.fault(node.body.at, "expected `;` or `=` before `{`", "syntax-error")
            return
        attributes = self.attributes(node.specifiers.attributes + declarator.attributes)
        function = self._prototype(node.specifiers, declarator, signature, attributes)
        if function.body and "overloadable" in attributes:
            scopes.doubt(node.at, "overloads that differ only in qualifiers are not told apart")
        elif function.body:
            scopes.fault(node.at, f"{function.name} is defined twice")
        function.offset, function.name_index = scopes.base, scopes.base + node.at
        self._result = signature.result
        with scopes.nested():
            function.parameters = tuple(
                self._variable(parameter.declarator, Qualified(type), "private")[0]
                for parameter, type in zip(header.parameters, signature.parameters, strict=False)
            )
            function.body = self._items(node.body)
        if function.is_kernel:
            self._kernels[function.name] = function
