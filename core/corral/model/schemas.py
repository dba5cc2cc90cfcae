"""The JSON Schema of a skill's arguments."""

from typing import Any

import msgspec


def schema_of(arguments: type[msgspec.Struct]) -> dict[str, Any]:
    """As plain as it can be: several model APIs refuse `$ref` at the root, and null as a type."""
    (root,), definitions = msgspec.json.schema_components([arguments])
    schema: dict[str, Any] = definitions.pop(root["$ref"].rpartition("/")[2])
    del schema["title"]
    for field in schema["properties"].values():
        kinds = [kind for kind in field.get("anyOf", ()) if kind != {"type": "null"}]
        if len(kinds) == 1:
            del field["anyOf"]
            field.update(kinds[0] | field)
        if field.get("default", ...) is None:
            del field["default"]
    return schema | {"$defs": definitions} if definitions else schema
