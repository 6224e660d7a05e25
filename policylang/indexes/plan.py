"""The tests of a quantifier by which members can be left out unread."""

import functools
from collections.abc import Iterator

import attrs

from policyc.policylang.semantics import core, types
from policyc.policylang.semantics.core import free_names

_Test = tuple[core.Expr, bool]  # A member counts for nothing unless this may have that truth.
Path = tuple[tuple[str, core.Expr], ...]  # The variable and the list of each inner `exists`.

_FIXED = {"profile", "hidden"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_PARTS = ("has part", "is part")
# What each operator asks of a member's key, when that is on its left and when it is on its right.
_RELATIONS = {
    "==": ("equal", "equal"),
    "in": ("is member", "has member"),
    "mentions": ("has word", "is word"),
    "contains": _PARTS,
    "starts_with": _PARTS,
    "ends_with": _PARTS,
}


@attrs.frozen
class Term:
    """A `key` of a member, or of an element along `path`, that must stand so to a `probe`."""

    relation: str
    key: core.Expr
    probe: core.Expr
    path: Path = ()


@attrs.frozen
class Plan:
    var: str
    is_sum: bool
    joins: tuple[Term, ...]  # Each must hold, and is an `==`.
    sieve: tuple[Term, ...]  # One must hold, if there are any.
    filters: tuple[_Test, ...]  # Those that read only the member.
    ordered: core.Expr | None  # The key of the `bounds`, such as a member's time.
    bounds: tuple[tuple[str, core.Expr], ...]  # The key must compare so with each limit.
    inputs: tuple[core.Expr, ...]  # What else it reads of the call, the time and outer variables.
    is_volatile: bool  # Whether what it makes of a member can depend on other events.


def plan_of(fold: core.Fold) -> Plan:
    joins, sieves, filters, bounds = list[Term](), [], [], {}
    ordered = None
    for test, wanted in _tests(fold):
        terms = _terms(fold, (), test, wanted)
        if [(term.relation, term.path) for term in terms] == [("equal", ())]:
            joins += terms
        elif free_names(test) == {fold.var}:
            filters.append((test, wanted))
        elif _is_sieve(terms):
            sieves.append(terms)
        elif (bound := _bound(fold, test, wanted)) and ordered in (None, bound[0]):
            ordered, bounds[id(test)] = bound[0], bound[1:]
    outer = free_names(fold) - {*_FIXED, "log"}

    def reads(expr: core.Expr) -> Iterator[core.Expr]:
        if isinstance(expr, core.Var | core.Get | core.Has) and free_names(expr) <= outer:
            yield expr
        elif id(expr) not in bounds:
            for child in core.children(expr):
                yield from reads(child)

    inputs = (*reads(fold.where), *reads(fold.body))
    is_nested = "log" in free_names(fold.where) | free_names(fold.body)
    is_volatile = is_nested or any(map(_may_hold_events, inputs))
    if not (inputs or is_volatile or fold.op == "latest"):
        filters = []  # No member is read twice anyway.
    narrowing = tuple(joins), next(iter(sieves), ()), tuple(filters)
    window = ordered, tuple(bounds.values())
    return Plan(fold.var, fold.op == "sum", *narrowing, *window, inputs, is_volatile)


def _tests(fold: core.Fold) -> Iterator[_Test]:
    yield from _split(fold.where, True)
    if fold.op in ("exists", "forall"):
        yield from _split(fold.body, fold.op == "exists")


def _split(test: core.Expr, wanted: bool) -> Iterator[_Test]:
    match test:
        case core.Not(operand):
            yield from _split(operand, not wanted)
        case core.Junction(op, operands) if (op == "and") is wanted:
            for operand in operands:
                yield from _split(operand, wanted)
        case _:
            yield test, wanted


def _terms(fold: core.Fold, path: Path, test: core.Expr, wanted: bool) -> tuple[Term, ...]:
    """If all of these are false, `test` surely lacks the truth that is wanted. Or none."""
    own = {fold.var, *(var for var, _ in path)}

    def is_key(expr: core.Expr) -> bool:
        return set() < free_names(expr) <= own

    def best(tests: Iterator[_Test], path: Path) -> tuple[Term, ...]:
        found = [terms for one in tests if (terms := _terms(fold, path, *one))]
        return max(found, key=_is_sieve, default=())

    match test, wanted:
        case (core.Junction("or"), True) | (core.Junction("and"), False):
            each = [best(_split(one, wanted), path) for one in core.children(test)]
            return sum(each, ()) if all(each) else ()
        case (core.Fold("exists") as inner, True) | (core.Fold("forall") as inner, False):
            deeper = (*path, (inner.var, inner.source))
            return best(_tests(inner), deeper) if is_key(inner.source) else ()
        case core.Binary("!=", left, right), False:
            op = "=="
        case core.In(left, right), True:
            op = "in"
        case core.Binary(op, left, right), True if op in _RELATIONS:
            pass
        case _:
            return ()
    for relation, key, probe in zip(_RELATIONS[op], (left, right), (right, left), strict=True):
        if is_key(key) and own.isdisjoint(free_names(probe)):
            return (Term(relation, key, probe, path),)
    return ()


def _is_sieve(terms: tuple[Term, ...]) -> bool:
    """A test against constants needs none: it is a filter, or its answers are kept."""
    probes = [term.probe for term in terms]
    return any(map(_varies, probes)) and all(map(_is_cheap, probes))


def _bound(
    fold: core.Fold, test: core.Expr, wanted: bool
) -> tuple[core.Expr, str, core.Expr] | None:
    """`test` as a key, a comparison and a limit: `now - s.time < 1h` is `s.time > now - 1h`."""
    if not isinstance(test, core.Binary) or test.op not in _MIRRORED:
        return None
    own, others = list[tuple[int, core.Expr]](), list[tuple[int, core.Expr]]()
    for sign, part in [*_addends(test.left, 1), *_addends(test.right, -1)]:
        (own if fold.var in free_names(part) else others).append((sign, part))
    if len(own) != 1 or not all(_is_cheap(part) for _, part in others):
        return None
    ((side, key),) = own
    if free_names(key) != {fold.var}:
        return None
    number = functools.partial(core.Binary, type=types.DURATION, span=test.span)
    limit: core.Expr = core.Const(0, type=types.INT, span=test.span)
    for sign, part in others:
        limit = number("-" if sign == side else "+", limit, part)
    op = test.op if wanted else _NEGATED[test.op]
    return (key, op if side > 0 else _MIRRORED[op], limit) if _varies(limit) else None


def _addends(expr: core.Expr, sign: int) -> Iterator[tuple[int, core.Expr]]:
    if isinstance(expr, core.Binary) and expr.op in ("+", "-"):
        yield from _addends(expr.left, sign)
        yield from _addends(expr.right, sign if expr.op == "+" else -sign)
    else:
        yield sign, expr


def _varies(expr: core.Expr) -> bool:
    return not free_names(expr) <= _FIXED


def _is_cheap(expr: core.Expr) -> bool:
    """It is compiled a second time, which nested quantifiers would double at each level."""
    return not any(isinstance(node, core.Fold | core.Log) for node in core.walk(expr))


def _may_hold_events(read: core.Expr) -> bool:
    """A variable can stand for a whole member, or for a log, as in `exists l in [history.a]`."""
    return isinstance(read, core.Var) and isinstance(read.type, types.Record | types.List)
