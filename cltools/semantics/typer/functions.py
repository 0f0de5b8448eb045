"""Type the bodies of functions and of blocks."""

from abc import ABC

from msgspec.structs import replace

from cltools.grammar import tree
from cltools.semantics import typed, types
from cltools.semantics.environment.scopes import Prototype, nearest
from cltools.semantics.program import Fault, UndeclaredUse
from cltools.semantics.typer.declarators import Parameter
from cltools.semantics.typer.prototypes import header_of
from cltools.semantics.typer.statements import (
    Break,
    CaseLabel,
    Continue,
    Goto,
    Label,
    Pending,
    Returned,
    Statements,
)
from cltools.semantics.types import BLOCK, ERROR, VOID, Opaque, Qualified, Type

_STRAYS: dict[type, str] = {
    Break: "`break` is not inside a loop or a `switch`",
    Continue: "`continue` is not inside a loop",
    CaseLabel: "this label is not inside a `switch`",
}


class Definition(typed.Statement, frozen=True):
    prototype: Prototype
    parameters: tuple[typed.Variable, ...]
    body: typed.Block


class Functions(Statements, ABC):
    def definition(self, node: tree.Function) -> Definition | None:
        if not node.stub:
            return self._whole(node)
        stub = self.item(node.stub, self.scopes.base)
        if not isinstance(stub, Definition):
            return None
        outer = self.scopes.enter()
        for variable in stub.parameters:
            if variable.name:
                self.scopes.bind(variable.name, variable)
        body = self._body(node.body, stub.prototype.type.result, _may_be_kernel(stub.prototype))
        self.scopes.leave(outer)
        return replace(stub, body=body)

    def _whole(self, node: tree.Function) -> Definition | None:
        scopes, specifiers, declarator = self.scopes, node.specifiers, node.declarator
        if [type(step) for step in declarator.derivations[-2:]] == [tree.Returning] * 2:
            # No function returns a function: this is `NAME(name)(parameters)`, unexpanded.
            scopes.missing(declarator.at, declarator.name or "", "function")
            name = f"unexpanded {scopes.base}"
            declarator = replace(declarator, name=name, derivations=declarator.derivations[:-1])
        base = self.specified(specifiers)
        if not header_of(declarator) or self.storage(specifiers) == "typedef":
            scopes.fault(node.body.at, "expected `;` or `=` before `{`", rule="syntax-error")
            return None
        attributes = self.attributes(specifiers.attributes + declarator.attributes)
        prototype, parameters = self.prototype(
            specifiers, base, declarator, attributes, is_definition=True
        )
        result = prototype.type.result
        if result is not VOID and not types.is_complete(result):
            scopes.fault(node.at, f"a function cannot return `{result}`, which has no known size")
        outer = scopes.enter()
        variables = tuple([self._parameter_variable(each) for each in parameters])
        body = self._body(node.body, result, _may_be_kernel(prototype))
        scopes.leave(outer)
        return Definition(node.at, prototype, variables, body)

    def block_literal(self, node: tree.BlockLiteral) -> typed.Expression:
        scopes = self.scopes
        scopes.require(node.at, "a block", "__opencl_c_device_enqueue")
        scopes.doubt(node.at, "a block is not followed")
        declared = self.type_name(node.result) if node.result else None
        parameters = self.parameters(node.header, is_definition=True)
        noted, outer = len(scopes.notes), scopes.enter()
        for name in {name for item in node.body.items for name in item.names}:
            captured = scopes.names.get(name)
            if isinstance(captured, typed.Variable) and captured.space == "private":
                copy = typed.Variable(name, captured.type, "private", captured.constant, const=True)
                scopes.bind(name, copy)
        captures = scopes.enter()
        for parameter in parameters:
            self._parameter_variable(parameter)
        self._body(node.body, declared.type if declared else None, is_kernel=False)
        scopes.leave(captures)
        scopes.leave(outer)
        first, *others = scopes.take(Returned, noted) or [Returned(0, VOID)]
        for other in others:
            if not types.compatible(other.type, first.type):
                message = f"this block returns both `{first.type}` and `{other.type}`"
                scopes.fault(other.index - scopes.base, message)
        signature = self.signature(
            node.at, declared or Qualified(first.type), node.header, parameters
        )
        is_sure = ERROR not in (signature.result, *signature.parameters)
        return typed.Constant(node.at, Opaque(BLOCK, inner=signature) if is_sure else ERROR, None)

    def _body(self, node: tree.Block, result: Type | None, is_kernel: bool) -> typed.Block:
        """It shares the scope of the parameters, which the caller has entered."""
        outside, noted = (self.result, self.in_kernel), len(self.scopes.notes)
        self.result, self.in_kernel = result, is_kernel
        body = self.items(node)
        self.result, self.in_kernel = outside
        if len(self.scopes.notes) > noted:
            self._settle(noted)
        return body

    def _parameter_variable(self, parameter: Parameter) -> typed.Variable:
        at, name, declared, node = parameter
        type = declared.type
        if type is not VOID and not types.is_complete(type):
            self.scopes.fault(at, f"a parameter cannot be `{type}`, which has no known size", node)
        variable = self.new_variable(
            name or "", type, "private", const=declared.const, alignment=declared.aligned
        )
        if name:
            self.scopes.declare(at, name, variable)
            self.scopes.anchor(at, variable, "parameter", type)
        return variable

    def _settle(self, noted: int) -> None:
        """Match each `goto` with its label, and refuse the jumps that nothing took."""
        scopes = self.scopes
        # A label or a loop may be in code that did not parse.
        is_whole = not any(
            (isinstance(note, Fault) and note.rule == "syntax-error")
            or (isinstance(note, UndeclaredUse) and note.role in ("unknown", "function"))
            for note in scopes.notes[noted:]
        )
        pending = scopes.take(Pending, noted)
        scopes.notes += [note for note in pending if isinstance(note, Returned)]
        labels = {note.name: note for note in reversed(pending) if isinstance(note, Label)}
        for note in pending if is_whole else ():
            at = note.index - scopes.base
            if isinstance(note, Label) and labels[note.name] is not note:
                scopes.fault(
                    at, f"this function already has a label {note.name}", kind="redeclared"
                )
            elif isinstance(note, Goto) and note.name not in labels:
                advice = "".join(f"did you mean {each}?" for each in nearest(note.name, labels))
                scopes.fault(at, f"this function has no label {note.name}", help=advice)
            elif type(note) in _STRAYS:
                scopes.fault(at, _STRAYS[type(note)], rule="syntax-error")


def _may_be_kernel(prototype: Prototype) -> bool:
    """A missing macro where the result should be may have held `kernel`."""
    return prototype.is_kernel or prototype.type.result is ERROR
