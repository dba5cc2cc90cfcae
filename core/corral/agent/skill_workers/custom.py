"""Importing, checking and running a skill that the owner added."""

import inspect
import json
import os
import pkgutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, get_type_hints

import msgspec

from corral.agent.skill_workers import work
from corral.model.errors import CorralError
from corral.model.schemas import schema_of

Json = dict[str, Any]


def _take_output() -> BinaryIO:
    """Whatever a function prints goes to standard error, and cannot pass for its result."""
    output = os.fdopen(os.dup(1), "wb", buffering=-1)
    os.dup2(2, 1)
    return output


def _load(name: str) -> Callable[..., Any]:
    sys.path.append(str(Path.cwd()))
    function: Callable[..., Any] = pkgutil.resolve_name(name)
    return function


def _parameters(function: Callable[..., Any]) -> type[msgspec.Struct]:
    hints = get_type_hints(function, include_extras=True)
    fields: list[Any] = [
        (name, hints.get(name, Any), msgspec.NODEFAULT if p.default is p.empty else p.default)
        for name, p in inspect.signature(function).parameters.items()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    return msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)


def _check(schema: Json, arguments: Json | None = None) -> None:
    import jsonschema  # type: ignore[import-untyped, unused-ignore]
    from referencing import Registry

    try:
        if arguments is None:
            jsonschema.Draft202012Validator.check_schema(schema)
        else:  # with an empty registry, a `$ref` is never fetched from the network
            jsonschema.Draft202012Validator(schema, registry=Registry()).validate(arguments)
    except jsonschema.SchemaError as error:
        raise CorralError("bad_skill", f"Its schema is not valid: {error.message[:300]}.") from None
    except jsonschema.ValidationError as error:
        raise _bad_arguments(f"{error.message[:300]} at {error.json_path}") from None


def _bad_arguments(cause: object) -> CorralError:
    return CorralError("bad_arguments", f"The skill was not run: {cause}.")


def describe(skill: Json) -> None:
    with _take_output() as output:
        description, schema = skill["description"], skill["schema"]
        if schema is not None:
            _check(schema)
        if skill["function"]:
            function = _load(skill["function"])
            description = description or " ".join((inspect.getdoc(function) or "").split())
            schema = schema or schema_of(_parameters(function))
        output.write(msgspec.json.encode({"description": description, "schema": schema}))


def run(skill: Json, arguments: Json) -> None:
    if skill["schema"] is not None:
        _check(skill["schema"], arguments)
    if skill["command"]:
        given = json.dumps(arguments).encode() + b"\n"
        if status := subprocess.run(skill["command"], input=given).returncode:
            print(f"It ended with status {status}.", file=sys.stderr)
            sys.exit(1)
        return
    with _take_output() as output:
        function = _load(skill["function"])
        if skill["schema"] is None:
            try:
                typed = msgspec.convert(arguments, _parameters(function))
            except msgspec.ValidationError as error:
                raise _bad_arguments(error) from None
            arguments = msgspec.structs.asdict(typed)
        result = function(**arguments)
        if inspect.iscoroutine(result):
            import asyncio

            result = asyncio.run(result)
        output.write(msgspec.json.encode(result))


if __name__ == "__main__":
    sys.excepthook = lambda kind, error, _: print(f"{kind.__name__}: {error}", file=sys.stderr)
    work(describe=describe, run=run)
