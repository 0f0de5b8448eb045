"""C's integer operators on terms. What is not quasi-affine becomes an unknown with safe limits."""

from cltools.bounds.terms import Term, Terms, high, low
from cltools.language.integers import COMPARISONS, fold_binary
from cltools.semantics.types import BOOL, Scalar


def limits(type: Scalar) -> tuple[int, int]:
    if type is BOOL:
        return 0, 1
    least = -(1 << type.bits - 1) if type.signed else 0
    return least, least + (1 << type.bits) - 1


def narrowed(terms: Terms, value: Term, type: Scalar) -> Term:
    return terms.nonzero(value) if type is BOOL else terms.wrap(value, type.bits, type.signed)


def clamped(terms: Terms, value: Term, least: Term, most: Term) -> Term:
    return terms.minimum(terms.maximum(value, least), most)


def compare(terms: Terms, symbol: str, left: Term, right: Term) -> Term:
    if symbol in ("==", "!="):
        holds = terms.equal(left, right)
    else:
        holds = (
            terms.at_least(left, right) if symbol in (">=", "<") else terms.at_least(right, left)
        )
    return terms.negate(holds) if symbol in ("!=", "<", ">") else holds


def operate(terms: Terms, symbol: str, left: Term, right: Term, type: Scalar) -> Term:
    """`left symbol right` for operands of `type`. A comparison gives 0 or 1."""
    if isinstance(left, int) and isinstance(right, int):
        folded = fold_binary(symbol, left, right, type.bits, type.signed)
        if folded is not None:
            return folded
    if symbol in COMPARISONS:
        return compare(terms, symbol, left, right)
    match symbol:
        case "&&" | "||":
            tests = terms.nonzero(left), terms.nonzero(right)
            return terms.all(tests) if symbol == "&&" else terms.any(tests)
        case "+" | "-":
            result = terms.add(left, right, 1 if symbol == "+" else -1)
        case "*":
            result = terms.multiply(left, right)
        case "/" | "%":
            result = _divide(terms, symbol, left, right, type)
        case "<<" | ">>":
            result = _shift(terms, symbol, left, terms.modulo(right, type.bits), type)
        case _:
            result = _bitwise(terms, symbol, left, right, type)
    return narrowed(terms, result, type)


def _divide(terms: Terms, symbol: str, left: Term, right: Term, type: Scalar) -> Term:
    if isinstance(right, int) and right:
        magnitude = terms.floor_divide if symbol == "/" else terms.modulo
        positive = magnitude(left, abs(right))
        negative = terms.subtract(0, magnitude(terms.subtract(0, left), abs(right)))
        result = terms.select(terms.at_least(left, 0), positive, negative)
        return terms.subtract(0, result) if symbol == "/" and right < 0 else result
    least, most = limits(type)
    if low(left) >= 0 and low(right) > 0:
        least, most = 0, high(left) // low(right) if symbol == "/" else high(right) - 1
    reason = "a division by zero" if right == 0 else "a division by a value that varies"
    return terms.applied("unknown", reason, (symbol, left, right), least, most)


def _shift(terms: Terms, symbol: str, value: Term, count: Term, type: Scalar) -> Term:
    def by(term: Term, places: int) -> Term:
        scale = 1 << places
        return terms.multiply(term, scale) if symbol == "<<" else terms.floor_divide(term, scale)

    if isinstance(count, int):
        return by(value, count)
    ends = [low(by(end, n)) for end in (low(value), high(value)) for n in (count.low, count.high)]
    reason = "a shift by a count that varies"
    return terms.applied("unknown", reason, (symbol, value, count), min(ends), max(ends))


def _bitwise(terms: Terms, symbol: str, left: Term, right: Term, type: Scalar) -> Term:
    both = _common_bits(terms, left, right, type)
    if both is not None:
        # a | b = a + b - (a & b), and a ^ b = a + b - 2 * (a & b).
        removed = {"|": -1, "^": -2}.get(symbol)
        return terms.add(terms.add(left, right), both, removed) if removed else both
    least, most = limits(type)
    nonnegative = [high(side) for side in (left, right) if low(side) >= 0]
    if symbol == "&" and nonnegative:
        least, most = 0, min(nonnegative)
    elif len(nonnegative) == 2:
        least, most = 0, (1 << max(nonnegative).bit_length()) - 1
    reason = f"a bitwise `{symbol}` of values that vary"
    return terms.applied("unknown", reason, (left, right), least, most)


def _common_bits(terms: Terms, left: Term, right: Term, type: Scalar) -> Term | None:
    """`left & right`, where one side is a truth value, a lane mask or one run of bits."""
    if low(left) >= 0 and low(right) >= 0 and max(high(left), high(right)) <= 1:
        return terms.all([terms.nonzero(left), terms.nonzero(right)])
    for mask, value in ((left, right), (right, left)):
        if low(mask) >= -1 and high(mask) <= 0:
            return terms.select(terms.nonzero(mask), value, 0)
        if isinstance(mask, int):
            lowest = mask & -mask
            above = mask + lowest
            if above & above - 1 == 0 and above >= 0:
                upper = terms.modulo(value, above) if 0 < above < 1 << type.bits else value
                return terms.subtract(upper, terms.modulo(value, lowest))
    return None
