"""Type statements."""

from abc import ABC, abstractmethod
from itertools import pairwise

from msgspec import Struct

from cltools.grammar import tree
from cltools.language.integers import wrap
from cltools.language.names import looks_like_macro
from cltools.semantics import typed
from cltools.semantics.environment.scopes import Scopes
from cltools.semantics.operations import operators
from cltools.semantics.operations.conversions import Mismatch, convert
from cltools.semantics.typer.declarations import Declarations, VariableMaker
from cltools.semantics.types import ERROR, LONG, VOID, Record, Scalar, Type, is_integer, promoted


class Pending(Struct, frozen=True):
    """A note for an enclosing statement, or else the function, to settle."""

    # Into the variant's tokens.
    index: int


class Break(Pending, frozen=True):
    pass


class Continue(Pending, frozen=True):
    pass


class CaseLabel(Pending, frozen=True):
    # The first and last of its values. None for `default`, and empty if they are not known.
    values: tuple[int, ...] | None


class Label(Pending, frozen=True):
    name: str


class Goto(Pending, frozen=True):
    name: str


class Returned(Pending, frozen=True):
    """From a block whose result is not declared."""

    type: Type


class Statements(Declarations, ABC):
    def __init__(self, scopes: Scopes, variable: VariableMaker) -> None:
        super().__init__(scopes, variable)
        # What the function returns. None in a block that leaves it to its `return`.
        self.result: Type | None = ERROR

    @abstractmethod
    def item(self, item: tree.Item, start: int) -> typed.Statement: ...

    @abstractmethod
    def check_unroll_count(self, loop: tree.Loop) -> None: ...

    def block(self, node: tree.Block) -> typed.Block:
        outer = self.scopes.enter()
        block = self.items(node)
        self.scopes.leave(outer)
        return block

    def items(self, node: tree.Block) -> typed.Block:
        base = self.scopes.base
        first = base + node.at + 1
        role, self.role = self.role, "value"
        statements = [(item.offset, self.item(item, first + item.offset)) for item in node.items]
        self.scopes.base, self.role = base, role
        return typed.Block(node.at, tuple(statements))

    def statement(self, node: tree.Node) -> typed.Statement:
        at, scopes = node.at, self.scopes
        match node:
            case tree.Evaluate():
                return typed.Evaluate(at, self.value(node.expression) if node.expression else None)
            case tree.Declaration():
                return self.declaration(node)
            case tree.Block():
                return self.block(node)
            case tree.If():
                return self._if(node)
            case tree.Loop():
                return self._loop(node)
            case tree.Return():
                return typed.Return(at, self._returned(node))
            case tree.Jump(label=tree.Name() as label):
                scopes.notes.append(Goto(scopes.base + label.at, label.text))
                return typed.Jump(at, node.keyword, label.text)
            case tree.Jump():
                scopes.notes.append(
                    (Break if node.keyword == "break" else Continue)(scopes.base + at)
                )
                return typed.Jump(at, node.keyword)
            case tree.Switch():
                return self._switch(node)
            case tree.Case():
                return self._cases(node)
            case tree.Labelled():
                scopes.notes.append(Label(scopes.base + at, node.name))
                return typed.Labelled(at, node.name, self._after_label(node.statement))
            case tree.Assembly():
                self._assembly(node)
            case tree.Unparsed():
                self.unparsed(node)
            case _:
                message = "a function inside a function: is a `}` missing above?"
                scopes.fault(at, message, rule="syntax-error")
        return typed.Evaluate(at, typed.Invalid(at, ERROR))

    def _test(self, node: tree.Node) -> typed.Expression:
        try:
            return operators.as_test(self.value(node))
        except Mismatch as mismatch:
            return self.scopes.mismatch(mismatch, node)

    def _if(self, node: tree.If) -> typed.Statement:
        arms = [(arm.at, self._test(arm.test), self.statement(arm.then)) for arm in node.arms]
        chain = self.statement(node.otherwise) if node.otherwise else None
        for arm in reversed(arms):
            chain = typed.If(*arm, chain)
        assert chain
        return chain

    def _returned(self, node: tree.Return) -> typed.Expression | None:
        scopes, result = self.scopes, self.result
        if result is None or result is VOID:
            value = self.value(node.value) if node.value else None
            type = value.type if value else VOID
            if result is None:
                scopes.notes.append(Returned(scopes.base + node.at, type))
            elif type not in (VOID, ERROR):
                scopes.fault(node.at, f"a `void` function cannot return a `{type}`", node)
            return value
        if node.value:
            return self.initial_value(node.value, result)
        if result is not ERROR:
            scopes.fault(node.at, f"this function must return a `{result}`")
        return None

    def _loop(self, node: tree.Loop) -> typed.Statement:
        scopes = self.scopes
        self.check_unroll_count(node)
        if hint := node.hint:
            self.attributes(hint.attributes)
            is_type = hint.words or hint.named or hint.qualifiers
            if is_type and self.specified(hint).type is not ERROR:
                scopes.fault(node.at, "expected a name before this loop", rule="syntax-error")
        outer = scopes.enter()
        start = self.statement(node.start) if node.start else None
        if isinstance(node.start, tree.Declaration) and self.storage(node.start.specifiers):
            message = "a loop can only declare variables of its own"
            scopes.fault(node.start.at, message, rule="syntax-error")
        test = self._test(node.test) if node.test else None
        step = self.value(node.step) if node.step else None
        noted = len(scopes.notes)
        body = self.statement(node.body)
        scopes.take(Break, noted)
        scopes.take(Continue, noted)
        scopes.leave(outer)
        return typed.Loop(node.at, start, test, step, body, node.tests_first)

    def _switch(self, node: tree.Switch) -> typed.Statement:
        scopes = self.scopes
        value, type = self.value(node.value), LONG
        if is_integer(value.type):
            value = convert(value, type := promoted(value.type))
        elif value.type is not ERROR:
            scopes.fault(
                node.value.at, f"`switch` takes an integer, not a `{value.type}`", node.value
            )
        noted = len(scopes.notes)
        body = self.statement(node.body)
        scopes.take(Break, noted)
        self._check_labels(scopes.take(CaseLabel, noted), type)
        return typed.Switch(node.at, value, body)

    def _check_labels(self, labels: list[CaseLabel], type: Scalar) -> None:
        scopes = self.scopes
        for label in [each for each in labels if each.values is None][1:]:
            scopes.fault(
                label.index - scopes.base,
                "this `switch` already has a `default`",
                kind="redeclared",
            )
        ranges = sorted(
            (*(wrap(value, type.bits, type.signed) for value in label.values), label.index)
            for label in labels
            if label.values
        )
        for (_, last, _), (first, _, index) in pairwise(ranges):
            if first <= last:
                at = index - scopes.base
                scopes.fault(at, f"this `switch` already has a case for {first}", kind="redeclared")

    def _cases(self, node: tree.Node) -> typed.Statement:
        """By a loop, since any number of labels may lead to one statement."""
        scopes, labels = self.scopes, []
        while isinstance(node, tree.Case):
            ends = [self.constant(end, "a case") for end in (node.value, node.last) if end]
            known = [end for end in ends if end is not None]
            values = None if not ends else (known[0], known[-1]) if known == ends else ()
            scopes.notes.append(CaseLabel(scopes.base + (node.value or node).at, values))
            if node.last:
                scopes.doubt(node.at, "a range of cases is not followed")
            # It is only ever compared at the width of the value switched on.
            number = wrap(known[0], LONG.bits, signed=True) if known else None
            labels.append((node.at, typed.Constant(node.at, LONG, number) if ends else None))
            node = node.statement
        statement = self._after_label(node)
        for label in reversed(labels):
            statement = typed.Case(*label, statement)
        return statement

    def _after_label(self, node: tree.Node) -> typed.Statement:
        if isinstance(node, tree.Declaration) and (node.declarators or node.specifiers.named):
            message, advice = (
                "a declaration cannot follow a label",
                "put it in braces, or after a `;`",
            )
            self.scopes.fault(node.at, message, rule="syntax-error", help=advice)
        return self.statement(node)

    def _assembly(self, node: tree.Assembly) -> None:
        features = self.scopes.predeclared.dialect.features
        if node.keyword == "asm" and not any(name.startswith("cl_nv_") for name in features):
            self.scopes.fault(
                node.at,
                "only NVIDIA's compiler has the keyword `asm`",
                help="check with the --profile of such a device, or one with a cl_nv_* extension",
                lacking="an NVIDIA device",
            )
        for operand in node.operands:
            self.expression(operand)
        self.scopes.doubt(node.at, "assembly is not followed")

    def may_be_macro(self, name: tree.Name) -> bool:
        return looks_like_macro(name.text) and not self.scopes.is_known(name.text)

    def unparsed(self, node: tree.Unparsed) -> None:
        scopes = self.scopes
        if suspect := next(filter(self.may_be_macro, node.suspects), None):
            scopes.missing(suspect.at, suspect.text, "unknown")
        else:
            scopes.fault(node.at, node.message, rule="syntax-error")
            if node.callee and not scopes.is_known(node.callee.text):
                scopes.missing(node.callee.at, node.callee.text, "function")
        # Names spelt like macros stay open to blame: each is a cause of its own.
        scopes.excuse([n for n in node.names if not (looks_like_macro(n) or scopes.is_known(n))])
        tags = {tree.tag_key(name) for name in node.names}
        scopes.excuse([tag for tag in tags if not _is_defined(scopes.names.get(tag))])
        # Its blocks may be a kernel's body or a loop's, so nothing that depends on that is refused.
        outside, noted = (self.result, self.in_kernel), len(scopes.notes)
        self.result, self.in_kernel = ERROR, True
        for block in node.blocks:
            self.block(block)
        scopes.take(Pending, noted)
        self.result, self.in_kernel = outside


def _is_defined(tag: object) -> bool:
    return tag.fields is not None if isinstance(tag, Record) else tag is not None
