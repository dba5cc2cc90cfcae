"""A skill's schema as a flat form, and what is typed into one as the skill's arguments."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import StrEnum
from typing import Any

from msgspec import Struct, json

from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow
from corral.model.text import quoted

_MOST_FIELDS = 100
_TRUTHS = dict.fromkeys(("yes", "y", "true", "on", "1"), True)
_TRUTHS |= dict.fromkeys(("no", "n", "false", "off", "0"), False)


class Kind(StrEnum):
    TEXT = "string"
    INTEGER = "integer"
    NUMBER = "number"
    BOOLEAN = "boolean"
    CHOICE = "choice"
    JSON = "json"  # lists, objects, and whatever else no simpler field can hold


_WANTED = {
    Kind.INTEGER: "a whole number, without separators",
    Kind.NUMBER: "a number such as 1500 or 2.5, with a point and no other separator",
    Kind.BOOLEAN: "yes or no",
    Kind.JSON: 'JSON, such as ["a", 1]',
}


class Field(Struct, frozen=True, kw_only=True):
    name: str
    label: str
    kind: Kind
    description: str
    required: bool
    default: str  # what leaving it blank means, for a placeholder
    choices: tuple[str, ...] = ()
    values: tuple[Any, ...] = ()  # what each choice stands for


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else json.encode(value).decode()


def _part(schema: object, name: str, kind: type[Any]) -> Any:
    """A schema comes from a daemon, so any part of it may have any shape."""
    found = schema.get(name) if isinstance(schema, dict) else None
    return found if isinstance(found, kind) else kind()


def fields_of(schema: dict[str, Any]) -> list[Field]:
    fields = []
    for name, given in list(_part(schema, "properties", dict).items())[:_MOST_FIELDS]:
        shared = _part(schema, "$defs", dict), _part(given, "$ref", str).rpartition("/")[2]
        rules = _part(*shared, dict) | (given if isinstance(given, dict) else {})
        types = [each for each in _part(rules, "type", list) if each != "null"]
        stated = types[0] if len(types) == 1 else rules.get("type")
        values = tuple(_part(rules, "enum", list))
        simple = stated in (Kind.TEXT, Kind.INTEGER, Kind.NUMBER, Kind.BOOLEAN)
        field = Field(
            name=name,
            label=name.replace("_", " ").capitalize(),
            kind=Kind.CHOICE if values else Kind(str(stated)) if simple else Kind.JSON,
            description=_part(rules, "description", str),
            required=name in _part(schema, "required", list),
            default="" if rules.get("default") is None else _text(rules["default"]),
            choices=tuple(map(_text, values)),
            values=values,
        )
        fields.append(field)
    return fields


def _value(field: Field, text: str) -> object:
    match field.kind:
        case Kind.TEXT:
            return text
        case Kind.INTEGER if re.fullmatch("[-+]?[0-9]{1,80}", text):
            return int(text)
        case Kind.NUMBER if re.fullmatch(r"[-+]?([0-9]{1,80}(\.[0-9]*)?|\.[0-9]+)", text):
            return float(text) if "." in text else int(text)
        case Kind.BOOLEAN if text.lower() in _TRUTHS:
            return _TRUTHS[text.lower()]
        case Kind.CHOICE if (choice := _spelling(text, field.choices)) is not None:
            return field.values[field.choices.index(choice)]
        case Kind.JSON:
            with suppress(ValueError):
                return decode_shallow(text.encode())
    wanted = _WANTED.get(field.kind) or f"one of {', '.join(map(quoted, field.choices[:20]))}"
    raise _not_run(f"{quoted(field.name)} takes {wanted}, not {quoted(text)}")


def _spelling(typed: str, known: Iterable[str]) -> str | None:
    """The one that was meant: the exact one, or else the only one like it."""

    def loose(text: str) -> str:
        return re.sub("[-_ ]", "", text).casefold()

    alike = [each for each in known if loose(each) == loose(typed)]
    return typed if typed in alike else alike[0] if len(alike) == 1 else None


def arguments_from(fields: Iterable[Field], typed: Mapping[str, str]) -> dict[str, object]:
    """A blank value is left out, so that the skill's default holds."""
    known, arguments = {field.name: field for field in fields}, dict[str, object]()
    for spelt, text in typed.items():
        if (name := _spelling(spelt, known)) is None:
            takes = ", ".join(map(quoted, known)) or "no values"
            raise _not_run(f"it has no {quoted(spelt)}, and takes {takes}")
        if name in arguments:
            raise _not_run(f"{quoted(name)} is given twice")
        if text := text.strip():
            arguments[name] = _value(known[name], text.encode(errors="replace").decode())
    if missing := [name for name in known if known[name].required and name not in arguments]:
        raise _not_run(f"it needs {', '.join(map(quoted, missing))}")
    return arguments


def pairs(words: Iterable[str]) -> dict[str, str]:
    """`name=value` words from a command line."""
    typed: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals:
            raise _not_run(f"write {quoted(word)} as NAME=VALUE")
        if name in typed:
            raise _not_run(f"{quoted(name)} is given twice")
        typed[name] = value
    return typed


def _not_run(cause: str) -> CorralError:
    return CorralError("bad_arguments", f"The skill was not run: {cause}.")
