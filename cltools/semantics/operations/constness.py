"""Which expressions a compiler works out before the kernel runs."""

from collections.abc import Iterable, Iterator

from cltools.semantics import typed
from cltools.semantics.operations.conversions import LONG_LONG_OPERATION, root_of
from cltools.semantics.types import ERROR, has_floats


def _operands(node: typed.Expression) -> Iterable[typed.Expression] | None:
    """What must be constant for `node` to be so, or None if it never is."""
    match node:
        case typed.Constant() | typed.Invalid():
            return ()
        case typed.Convert() | typed.Unary():
            return (node.operand,)
        case typed.Binary() | typed.Logical() | typed.Distance():
            return node.left, node.right
        case typed.Conditional(test=typed.Constant(value=int(known))):
            return (node.then if known else node.otherwise,)
        case typed.Conditional():
            return node.test, node.then, node.otherwise
        case typed.Advance():
            return node.pointer, node.count
        case typed.VectorLiteral():
            return node.parts
        case typed.Sequence():
            return node.items
        case typed.Aggregate():
            return (value for _, value in node.entries)
        case typed.Temporary():
            return (node.value,)
        case typed.Named():
            return () if node.variable.is_fixed or node.type is ERROR else None
        case typed.AddressOf():
            root = root_of(node.place)
            if isinstance(root, typed.Named):
                return () if root.variable.is_static else None
            return (root.pointer,) if isinstance(root, typed.Dereference) else (root,)
        case typed.BuiltinCall() if node.name.startswith(("__builtin_", LONG_LONG_OPERATION)):
            return node.arguments
    return None


def _parts(
    value: typed.Expression, through_calls: bool = False
) -> Iterator[tuple[typed.Expression, bool]]:
    """Each part that decides, and whether it can be a constant."""
    pending = [value]
    while pending:
        operands = _operands(node := pending.pop())
        if through_calls and isinstance(node, typed.BuiltinCall) and has_floats(node.type):
            operands = node.arguments
        yield node, operands is not None
        pending += operands or ()


def varying_part(value: typed.Expression) -> typed.Expression | None:
    """What keeps it from being a constant expression."""
    return next((node for node, may_be_constant in _parts(value) if not may_be_constant), None)


def is_folded(value: typed.Expression) -> bool:
    """An optimiser goes further than the language does: it works out `sqrt(2.0f)` too."""
    return all(may_be_constant for _, may_be_constant in _parts(value, through_calls=True))


def computes_with_floats(value: typed.Expression) -> bool:
    """C lets an array's size hold a float only as a literal directly under a cast."""
    return any(
        has_floats(node.type) and type(node) is not typed.Constant for node, _ in _parts(value)
    )
