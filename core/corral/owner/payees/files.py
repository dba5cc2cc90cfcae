"""The address book as a CSV file. docs/payees.md has the format."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from corral.keys.files import write_private
from corral.model.errors import CorralError
from corral.model.spreadsheets import from_cell, to_cell
from corral.model.text import quoted
from corral.owner.aside import aside
from corral.owner.context import Owner
from corral.owner.payees import editing
from corral.owner.payees.book import Book
from corral.owner.payees.editing import MAX_ENTRIES, Draft, Faults, Plan
from corral.owner.payees.entries import parse_entry

MAX_FILE = 64 * 2**20
COLUMNS = ("name", "address", "destination_tag", "tags")
_HEADINGS = {"name": "name", "payee": "name", "address": "address", "walletaddress": "address"}
_HEADINGS |= {"destinationtag": "destination_tag", "tags": "tags", "labels": "tags"}
_HEADER_WITHIN = 20  # lines


def _refusal(text: str, code: str = "bad_file") -> CorralError:
    return CorralError(code, f"{text} Nothing was imported.")


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE + 1)
        if len(data) > MAX_FILE:
            raise _refusal(f"The file is over {MAX_FILE // 2**20} MiB: split it.", "too_long")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise _refusal(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _refusal(f'Line {line} is not UTF-8 text: save the file as "CSV UTF-8".') from None


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each with the line that it starts on."""
    lines = io.StringIO(text, newline="")
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for row in reader:
            yield start, row
            start = reader.line_num + 1
    except csv.Error:
        raise _refusal(
            f"Line {start} has a quotation mark out of place, or a cell that never ends.",
            "bad_rows",
        ) from None


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _header(text: str) -> tuple[int, list[str], str]:
    """Its line, its cells and the separator between them. A title may stand above it."""
    for number, line in enumerate(islice(io.StringIO(text, newline=""), _HEADER_WITHIN), 1):
        for separator in ",;\t":
            cells = line[:4096].split(separator)
            if {"name", "address"} <= {_HEADINGS.get(_heading(cell)) for cell in cells}:
                return number, next(_rows(line, separator))[1], separator
    raise _refusal(f"No header names both name and address. Start with {','.join(COLUMNS)}.")


def _columns(number: int, header: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for at, heading in enumerate(map(_heading, header)):
        if heading in ("tag", "memo", "desttag"):
            raise _refusal(
                f"Line {number}: call the column {quoted(header[at])} destination_tag if it holds "
                "Xahau's numbers, or tags if it holds labels."
            )
        if (field := _HEADINGS.get(heading)) and columns.setdefault(field, at) != at:
            raise _refusal(f"Line {number} has two columns for {field}. Remove one.")
    return columns


def _plan(owner: Owner, path: Path) -> Plan:
    text = _text(path)
    number, header, separator = _header(text)
    columns, drafts, faults = _columns(number, header), list[Draft](), Faults()
    while not header[-1].strip():
        header.pop()
    headings = list(map(_heading, header))
    body = "\n" * number + "".join(islice(io.StringIO(text, newline=""), number, None))
    for line, row in _rows(body, separator):
        if not "".join(row).strip() or all(map(_is_heading, row, headings)):
            continue
        if len(drafts) == MAX_ENTRIES:
            raise _refusal(f"Line {line} is past the limit of {MAX_ENTRIES:,} payees.", "too_long")
        cells = {field: from_cell(row[at]) for field, at in columns.items() if at < len(row)}
        try:
            if "".join(row[len(header) :]).strip():
                raise CorralError(
                    "bad_row",
                    "It has more cells than the header. Put quotation marks around a cell that "
                    f"holds {quoted(separator)}.",
                )
            name, address, tag, tags = (cells.get(field, "") for field in COLUMNS)
            drafts.append(Draft(parse_entry(name, address, _whole(tag), tags), line))
        except CorralError as error:
            faults.add(line, error)
    faults.refuse()
    plan = editing.plan_rows(owner, drafts, set(COLUMNS) - set(columns))
    unread = [quoted(c) for at, c in enumerate(header) if c.strip() and at not in columns.values()]
    return replace(plan, note=f"Columns left out: {', '.join(unread[:10])}." if unread else "")


def _is_heading(cell: str, heading: str) -> bool:
    """Files that were joined repeat their header."""
    return _heading(cell) == heading and bool(cell.strip() or not heading)


def _whole(number: str) -> str:
    """A destination tag without what a spreadsheet's number format adds, where that is certain."""
    digits = re.sub(r"[.,]00?$", "", number.strip())
    grouped = re.fullmatch(r"[1-9][0-9]{0,2}([.,'\s])[0-9]{3}(\1[0-9]{3})*", digits)
    if grouped and not re.fullmatch("[0-9]+[.,]000", digits):
        return digits.replace(grouped[1], "")
    if re.fullmatch(r"[0-9]+[.,][0-9]+(e[+-]?[0-9]+)?|[0-9]+e[+-]?[0-9]+", digits, re.IGNORECASE):
        raise CorralError(
            "bad_tag",
            f"The destination tag {quoted(number)} may have been rounded. Format the column as "
            "text, and copy the tag in again.",
        )
    return digits


async def plan_import(owner: Owner, path: Path) -> Plan:
    """What `editing.apply` would add and change. Any bad row refuses the whole file."""
    return await aside(owner, lambda twin: _plan(twin, path))


def _export(owner: Owner, path: Path) -> tuple[int, int]:
    stored, text = Book(owner).search(), io.StringIO()
    entries = [entry for entry, signed in stored if signed]
    # All quoted, so that a reader that splits on other signs as well finds no new cell.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    writer.writerows(
        (to_cell(e.name), e.address, e.destination_tag, to_cell(", ".join(e.tags))) for e in entries
    )
    try:
        write_private(path, text.getvalue().encode("utf-8-sig"))  # the mark is for spreadsheets
    except OSError as error:
        raise CorralError(
            "bad_file", f"{path} cannot be written: {error.strerror}. Choose another place."
        ) from None
    return len(entries), len(stored) - len(entries)


async def export(owner: Owner, path: Path) -> tuple[int, str]:
    """Gives how many were written, and a sentence on it. Unsigned rows are left out."""
    owner.keys.need_device()
    count, unsigned = await aside(owner, lambda twin: _export(twin, path))
    left = f" Left out for lack of your signature: {unsigned:,}." if unsigned else ""
    return count, f"Wrote {count:,} payee{'s' * (count != 1)} to {path}.{left}"
