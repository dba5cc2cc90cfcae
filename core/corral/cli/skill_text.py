"""Skills, messages and stored files for people to read, in both commands."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from corral.cli.spend_text import REFUSED
from corral.cli.terminal import Result, clip, fields, table
from corral.model.sizes import format_size

Shown = Mapping[str, Any]


def _when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def skills(listed: Sequence[Shown]) -> Result:
    rows = (
        (
            skill["name"],
            "yes" if skill["can_spend"] else "no",
            skill["source"],
            clip(f"BROKEN: {skill['problem']}" if skill["problem"] else skill["description"], 70),
        )
        for skill in listed
    )
    return Result(listed, table(["SKILL", "CAN SPEND", "FROM", "DESCRIPTION"], rows))


def skill(shown: Shown) -> Result:
    from corral.protocol.forms import fields_of

    about = fields(
        [
            ("Skill", shown["name"]),
            ("Description", shown["description"]),
            ("Can spend", "yes" if shown["can_spend"] else "no"),
            ("Problem", shown["problem"]),
        ]
    )
    rows = (
        (
            field.name,
            "|".join(field.choices) or field.kind,
            "(required)" if field.required else field.default,
            field.description,
        )
        for field in fields_of(shown["schema"])
    )
    values = table(["VALUE", "KIND", "DEFAULT", "DESCRIPTION"], rows, "It takes no values.")
    return Result(shown, f"{about}\n\n{values}")


def outcome(value: object) -> Result:
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    return Result(value, text, ok=not (isinstance(value, dict) and value.get("state") in REFUSED))


def passages(each: Iterable[tuple[str, float, str]], empty: str) -> str:
    """Every line of a text is marked, so that none can pass for another's heading."""
    blocks = (
        f"{heading}, {_when(moment)}\n" + "\n".join(f"  | {line}" for line in text.split("\n"))
        for heading, moment, text in each
    )
    return "\n\n".join(blocks) or empty


def journal(entries: Sequence[Shown]) -> Result:
    each = ((f"Entry {entry['number']}", entry["time"], entry["text"]) for entry in entries)
    return Result(entries, passages(each, "The journal is empty."))


def files(held: Shown) -> Result:
    rows = (
        (file["address"][:12], format_size(file["size"]), _when(file["time"]), file["label"])
        for file in held["files"]
    )
    listed = table(["ADDRESS", "SIZE>", "STORED", "LABEL"], rows, "No files are stored.")
    return Result(held, f"{listed}\n{format_size(held['used'])} of {format_size(held['quota'])}")


def file(shown: Shown) -> Result:
    lines = [
        ("Address", shown["address"]),
        ("Label", shown["label"]),
        ("Size", format_size(shown["size"])),
        ("Written to", shown.get("path")),
    ]
    return Result(shown, fields(lines))
