"""The log as a CSV or JSON file, and the check of such a file by itself. See docs/audit.md."""

import asyncio
import csv
import io
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import msgspec

from corral.keys.files import writing_private
from corral.model.errors import CorralError
from corral.model.spreadsheets import from_cell, to_cell
from corral.model.text import quoted
from corral.owner.audit import sealing
from corral.owner.audit.chain import Entry
from corral.owner.audit.seals import Checker, Verdict
from corral.owner.context import Owner

_LONGEST_ROW = 2**20
_SPACE = re.compile(r"[ \t\r\n]*")
_FLAT = r'[^"{}\[\]]++|"(?:[^"\\]++|\\.)*+"'
# An object with at most flat objects in it, so that deep nesting never reaches the decoder.
_ROW = re.compile(rf"\{{(?:{_FLAT}|\{{(?:{_FLAT})*+\}})*+\}}")


def _csv(rows: Sequence[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([to_cell(str(cell)) for cell in row] for row in rows)
    return text.getvalue().encode()


def _json(entry: Entry) -> bytes:
    return msgspec.json.encode(entry._asdict() | {"details": msgspec.Raw(entry.details)})


def is_csv(path: Path) -> bool:
    if (suffix := path.suffix.lower()) not in (".csv", ".json"):
        raise CorralError(
            "bad_file", f"{quoted(path.name)} does not end in .csv or .json. Choose one of them."
        )
    return suffix == ".csv"


async def export(owner: Owner, path: Path) -> Verdict:
    """Whole or not at all. A log that does not verify is written as it is, for the evidence."""
    as_csv = is_csv(path)
    seal, checker = await sealing.seal(owner, afresh=True), Checker()
    try:
        with writing_private(path) as file:
            # The mark tells a spreadsheet that this is UTF-8.
            file.write("\ufeff".encode() + _csv([Entry._fields]) if as_csv else b"[\n")
            async for page in sealing.pages(owner, 0, seal.number):
                checker.take(page)
                file.write(_csv(page) if as_csv else b"".join(_json(e) + b",\n" for e in page))
            checker.take([last := seal.as_entry()])
            file.write(_csv([last]) if as_csv else _json(last) + b"\n]\n")
            await asyncio.to_thread(os.fsync, file.fileno())
    except OSError as error:
        raise CorralError(
            "bad_file",
            f"{path} cannot be written: {error.strerror}. It is as it was. Choose another place.",
        ) from None
    return checker.verdict()


def verify(path: Path, owner: str = "") -> Verdict:
    """Needs no vault, no store and no network. `owner` is the key that must have certified it."""
    read, checker = _read_csv if is_csv(path) else _read_json, Checker()
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            checker.take(read(file))
    except OSError as error:
        raise CorralError("bad_file", f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, TypeError, csv.Error):
        where = f"after entry {checker.number}" if checker.number else "from its start"
        checker.fail(f"It is cut short or not in the form of an export, {where}.")
    return checker.verdict(owner)


def _read_csv(file: TextIO) -> Iterator[Entry]:
    rows = filter(None, csv.reader(iter(lambda: file.readline(_LONGEST_ROW), ""), strict=True))
    if tuple(next(rows, ())) != Entry._fields:
        raise ValueError
    for row in rows:
        number, *cells = texts = list(map(from_cell, row))
        if list(map(to_cell, texts)) != row or str(int(number)) != number:
            raise ValueError
        yield Entry._make((int(number), *cells))


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With a name given twice, another reader might show a value that was never checked."""
    if len(fields := dict(pairs)) != len(pairs):
        raise ValueError
    return fields


def _read_json(file: TextIO) -> Iterator[Entry]:
    for row in _array(file):
        if row.keys() != set(Entry._fields):
            raise ValueError
        details = msgspec.convert(row["details"], dict[str, str])
        row["details"] = msgspec.json.encode(details, order="sorted").decode()
        yield msgspec.convert([row[name] for name in Entry._fields], Entry)


def _array(file: TextIO) -> Iterator[dict[str, Any]]:
    """The rows of a JSON array of any length, however it is laid out."""
    decoder = json.JSONDecoder(object_pairs_hook=_once_each)
    text, at, wanted = "", 0, "["

    def skip(start: int) -> int:
        return space.end() if (space := _SPACE.match(text, start)) else start

    while True:
        if len(text) - at < _LONGEST_ROW and (more := file.read(2 * _LONGEST_ROW)):
            text, at = text[at:] + more, 0
        mark = text[(at := skip(at)) : at + 1]
        if mark == "]" and wanted == "," and skip(at + 1) == len(text) and not file.read(1):
            return
        if mark != wanted or not (row := _ROW.match(text, skip(at + 1))):
            raise ValueError
        at, wanted = row.end(), ","
        yield decoder.decode(row[0])
