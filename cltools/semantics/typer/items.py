"""Type one item: a declaration, a function or a statement. This is the last layer of the pass."""

from collections.abc import Callable

from cltools.grammar import tree
from cltools.semantics import typed
from cltools.semantics.environment.scopes import Prototype, Scopes
from cltools.semantics.program import Fault, UndeclaredUse
from cltools.semantics.typer.declarations import VariableMaker
from cltools.semantics.typer.functions import Functions


class Typer(Functions):
    """Types every item that it is given."""

    def __init__(
        self,
        scopes: Scopes,
        variable: VariableMaker,
        function: Callable[[Prototype], typed.Function],
    ) -> None:
        super().__init__(scopes, variable)
        self._function = function

    def function(self, prototype: Prototype) -> typed.Function:
        return self._function(prototype)

    def check_unroll_count(self, loop: tree.Loop) -> None:
        """It has no bearing on the typed tree."""

    def item(self, item: tree.Item, start: int) -> typed.Statement:
        self.scopes.base = start
        return self.statement(item.node) if self.scopes.depth else self._outermost(item.node)

    def _outermost(self, node: tree.Node) -> typed.Statement:
        scopes = self.scopes
        match node:
            case tree.Function() if definition := self.definition(node):
                return definition
            case tree.Declaration():
                return self.declaration(node)
            case tree.Function() | tree.Evaluate(expression=None):
                pass
            case tree.Unparsed() | tree.Evaluate(expression=tree.Intrinsic(name="_Static_assert")):
                self.statement(node)
            case tree.Evaluate(expression=tree.Call(base=tree.Name() as name)) if self.may_be_macro(
                name
            ):
                scopes.missing(name.at, name.text, "unknown")
            case _ if any(isinstance(note, Fault | UndeclaredUse) for note in scopes.notes):
                scopes.never_reuse()  # an echo of that, most likely
            case _:
                message = "a statement outside any function: is there a `}` too many above?"
                scopes.fault(0, message, rule="syntax-error")
        return typed.Evaluate(node.at, None)
