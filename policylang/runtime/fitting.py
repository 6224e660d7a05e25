"""`values.fit`, compiled for one type. The common case is inline; the rest is left to `fit`."""

import ast
import functools
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from decimal import Context, Decimal
from fractions import Fraction

from policyc.common.exactjson import Json
from policyc.policylang.runtime.code import NONE, Code, both, either, is_, load, method
from policyc.policylang.semantics import types, values
from policyc.policylang.semantics.values import ABSENT, EXACT, Unknown, Value

_SMALL = 2**63
_CENT, _times = Decimal("0.01"), EXACT.multiply
_digits = Context(capitals=1).to_sci_string  # `str` follows the caller's context.
_ONLY_STR = frozenset([str])


def fitter(type_: types.Type) -> Callable[[Json], Value]:
    code = Code()
    return code.function(["given"], fitted(code, load("given"), type_))


def fitted(code: Code, given: ast.expr, type_: types.Type) -> ast.expr:
    first, again = code.keep(given)

    def is_a(kind: type) -> ast.expr:
        return is_(code.call(type, first), code.value(kind))

    def odd(given: Json) -> Value:
        return None if given is None else plain(values.fit(given, type_))

    otherwise = code.call(odd, again)
    small = ast.Compare(code.value(-_SMALL), [ast.Lt(), ast.Lt()], [again, code.value(_SMALL)])
    match type_:
        case types.Scalar.STRING:
            return ast.IfExp(both(is_a(str), method(again, "isascii")), again, otherwise)
        case types.Scalar.BOOL:
            return ast.IfExp(is_a(bool), again, otherwise)
        case types.Scalar.INT:
            return ast.IfExp(both(is_a(int), small), again, otherwise)
        case types.Scalar.DECIMAL:
            return ast.IfExp(both(is_a(int), small), again, code.call(_decimal, again))
        case types.Scalar.TIME:
            return code.call(_time, given)
        case types.Enum(choices):
            listed = ast.Compare(again, [ast.In()], [code.value(frozenset(choices))])
            return ast.IfExp(both(is_a(str), listed), again, otherwise)
        case types.Map():
            return code.call(_map_fitter(type_), given)
        case types.List(member):
            members = code.call(list, code.call(map, code.value(fitter(member)), again))
            return ast.IfExp(is_a(list), members, otherwise)
        case types.Record(fields):
            keys: list[ast.expr | None] = [ast.Constant(name) for name in fields]
            made = [fitted_field(code, again, name, field) for name, field in fields.items()]
            return ast.IfExp(is_a(dict), ast.Dict(keys, made), otherwise)
    return code.call(odd, given)


def fitted_field(code: Code, record: ast.expr, name: str, field: types.Field) -> ast.expr:
    given = method(record, "get", ast.Constant(name))
    if not field.optional:
        return fitted(code, given, field.type)
    first, again = code.keep(given)
    return ast.IfExp(is_(first, NONE), code.value(ABSENT), fitted(code, again, field.type))


def as_declared(
    code: Code, given: ast.expr, fields: Mapping[str, ast.expr], record: types.Record, closed: bool
) -> ast.expr:
    """A quick test that arguments have no fault. `fields` holds each of them, fitted."""
    tests = [_is_not(given, NONE)]
    for name, field in record.fields.items():
        tests.append(_is_not(fields[name], NONE))
        if isinstance(field.type, types.List | types.Record):
            raw = method(given, "get", ast.Constant(name))
            whole = code.call(_whole_tester(field.type, closed), raw, fields[name])
            tests.append(either(is_(fields[name], code.value(ABSENT)), whole))
    if closed and not record.open:
        if any(field.optional for field in record.fields.values()):
            tests.append(code.call(frozenset(record.fields).issuperset, given))
        else:
            count = ast.Constant(len(record.fields))
            tests.append(ast.Compare(code.call(len, given), [ast.Eq()], [count]))
    return both(*tests) if len(tests) > 1 else tests[0]


def _is_not(left: ast.expr, right: ast.expr) -> ast.expr:
    return ast.Compare(left, [ast.IsNot()], [right])


def _whole_tester(type_: types.Type, closed: bool) -> Callable[[Json, Value], bool]:
    """A test, given a value and its fitted form, that no part of it is unknown or undeclared."""
    match type_:
        case types.Map():
            value = _whole_tester(type_.value, closed)
            return lambda given, known: (
                known is not None
                and all(value(given[entry["key"]], entry["value"]) for entry in known)
            )
        case types.List(types.List() | types.Record() as member):
            each = _whole_tester(member, closed)
            return lambda given, known: known is not None and all(map(each, given, known))
        case types.List():
            return lambda _, known: known is not None and None not in known
        case types.Record(fields):
            inner = {name: _whole_tester(field.type, closed) for name, field in fields.items()}
            is_open = type_.open or not closed
            return lambda given, known: (
                known is not None
                and (is_open or all(name in inner for name in given))
                and all(v is ABSENT or inner[name](given.get(name), v) for name, v in known.items())
            )
    return lambda _, known: known is not None


def _map_fitter(type_: types.Map) -> Callable[[Json], Value]:
    fit_value = fitter(type_.value)

    def fit(given: Json) -> Value:
        if (
            type(given) is dict
            and _ONLY_STR.issuperset(map(type, given))
            and "".join(given).isascii()
        ):
            return [{"key": key, "value": fit_value(given[key])} for key in sorted(given)]
        return plain(values.fit(given, type_))

    return fit


_is_usual_time = re.compile(
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:Z|[+-]\d\d:[0-5]\d)", re.ASCII
).fullmatch
_read_time, _EPOCH = datetime.fromisoformat, datetime(1970, 1, 1, tzinfo=UTC)


def _time(given: Json) -> Value:
    if type(given) is str and _is_usual_time(given):
        try:
            since = _read_time(given) - _EPOCH
        except ValueError:
            return None
        return since.days * 86400 + since.seconds
    return plain(values.fit(given, types.TIME))


def _decimal(given: Json) -> Value:
    if type(given) is float and -1e12 < given < 1e12:
        # No two numbers of 15 digits are the same float, so these cents are what it means.
        if (cents := (given * 100.0 + 0.5) // 1.0) / 100.0 == given:
            return _times(int(cents), _CENT)
        return Decimal(repr(given))
    is_finite = type(given) is Decimal and given.is_finite()
    if is_finite and len(text := _digits(given)) < 40 and "E" not in text:
        return given
    return plain(values.fit(given, types.DECIMAL))


def snapshot(given: Json, type_: types.Type) -> Json:
    """A copy that fits as `given` does now, whatever its owner does to it later."""
    match type_:
        case types.Record(fields) if isinstance(given, Mapping):
            return {
                name: snapshot(value, fields[name].type) if name in fields else value
                for name, value in given.items()
            }
        case types.Map() if isinstance(given, Mapping):
            return {key: snapshot(value, type_.value) for key, value in given.items()}
        case types.List(member) if type(type_) is types.List and isinstance(given, list | tuple):
            return [snapshot(one, member) for one in given]
    return given


def snapshotter(record: types.Record) -> Callable[[Json], Json]:
    """`snapshot`, for a mapping."""
    if any(isinstance(field.type, types.List | types.Record) for field in record.fields.values()):
        return functools.partial(snapshot, type_=record)
    return dict


def plain(value: Value) -> Value:
    """One of the evaluator's values, in this package's form."""
    match value:
        case Unknown():
            return ABSENT if value is ABSENT else None
        case Fraction():
            return value.numerator if value.denominator == 1 else values.to_decimal(value)
        case list():
            return list(map(plain, value))
        case dict():
            return {name: plain(inner) for name, inner in value.items()}
    return value
