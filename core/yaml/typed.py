"""Hand-written YAML as a typed value. The type decides what a word means, and an error names its line."""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar, cast

import msgspec
from msgspec import inspect as types

from .text import Field

Value = TypeVar("Value")

_TRUTH = {"yes": True, "true": True, "on": True, "no": False, "false": False, "off": False}
_NUMBER = re.compile(r"([-+]?(?:[0-9]{1,20}\.?[0-9]{0,20}|\.[0-9]{1,20})(?:e[-+]?[0-9]{1,2})?) ?([kmg]?)")
_type_info = cache(types.type_info)


def convert(field: Field, kind: type[Value]) -> Value:
    """`msgspec.Meta` gives bounds and a `pattern`, or in `extra["parse"]` a function to read the text."""
    return cast(Value, _read(field, _type_info(cast(Any, kind))))


def convert_fields(given: Mapping[str, Field], kind: type[msgspec.Struct]) -> dict[str, Any]:
    """The values are for some fields of a Struct, whose other fields the caller supplies."""
    parts = {part.name: part.type for part in cast(types.StructType, _type_info(kind)).fields}
    return {name: _read(field, parts[name]) for name, field in given.items()}


def _read(field: Field, kind: types.Type) -> Any:
    match kind:
        case types.Metadata(extra={"parse": parse}):
            return field.parsed(parse)
        case types.Metadata():
            return _read(field, kind.type)
        case types.UnionType():
            if kind.includes_none and not field.quoted and (field.empty or field.node.value in ("~", "null")):
                return None
            return _read(field, next(each for each in kind.types if not isinstance(each, types.NoneType)))
        case types.StructType():
            return _struct(field, kind)
        case types.VarTupleType():
            items = [] if field.empty else field.items()
            _check_length(field, len(items), kind.max_length, "entries")
            return tuple(_read(item, kind.item_type) for item in items)
        case types.TupleType():
            return tuple(map(_read, _counted(field, len(kind.item_types)), kind.item_types))
        case types.DictType():
            fields = {} if field.empty else field.fields()
            return {name: _read(value, kind.value_type) for name, value in fields.items()}
        case types.BoolType():
            return _TRUTH[field.one_of(_TRUTH, f"value of {field.name}")]
        case types.LiteralType():
            choices = {str(value): value for value in kind.values}
            return choices[field.one_of(choices, f"value of {field.name}")]
        case types.IntType() | types.FloatType():
            return _bounded(field, _number(field, isinstance(kind, types.IntType)), kind)
        case types.StrType():
            return _text(field, kind)
    raise TypeError(f"{kind} cannot be read from YAML")


def _struct(field: Field, kind: types.StructType) -> Any:
    parts = {part.name: part for part in kind.fields}
    if kind.array_like:
        given = dict(zip(parts, _counted(field, len(parts)), strict=True))
    else:
        given = field.fields(parts, [name for name, part in parts.items() if part.required])
    return kind.cls(**{name: _read(value, parts[name].type) for name, value in given.items()})


def _counted(field: Field, count: int) -> list[Field]:
    if len(items := field.items()) != count:
        raise field.error(f"{field.name} needs {count} entries.")
    return items


def _check_length(field: Field, length: int, most: int | None, unit: str) -> None:
    if most is not None and length > most:
        raise field.error(f"{field.name} has {length} {unit}.", f"The most is {most}.")


def _text(field: Field, kind: types.StrType) -> str:
    text = "" if field.empty and field.quoted else field.text()
    _check_length(field, len(text), kind.max_length, "characters")
    if kind.pattern and not re.search(kind.pattern, text):
        raise field.error(f"{text!r} is not a legal value of {field.name}.")
    return text


def _number(field: Field, whole: bool) -> float:
    """k, M and G count in thousands."""
    wanted, examples = ("a whole number", "12 or 700k") if whole else ("a number", "12, 0.5 or 700k")
    refusal = field.error(f"{field.name}: {field.text()!r} is not {wanted}.", f"Write it as {examples}.")
    if not (found := _NUMBER.fullmatch(field.text().lower().replace("_", ""))):
        raise refusal
    number = Decimal(found[1]) * 1000 ** " kmg".index(found[2] or " ")
    if not whole:
        return float(number)
    if number != int(number) or found[0].endswith(".000"):  # in much of the world, 1.000 is a thousand
        raise refusal
    return int(number)


def _bounded(field: Field, number: float, kind: types.IntType | types.FloatType) -> float:
    cause = f"{field.name}: {field.text()} is out of range."
    if kind.ge is not None and number < kind.ge:
        raise field.error(cause, f"It must be at least {kind.ge}.")
    if kind.le is not None and number > kind.le:
        raise field.error(cause, f"It must be at most {kind.le}.")
    return number
