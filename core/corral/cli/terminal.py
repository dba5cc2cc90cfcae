"""Printing, asking and exit codes, for both commands. Remote text is made harmless here."""

import argparse
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from corral.model.errors import CorralError
from corral.model.text import quoted, visible

Handler = Callable[[argparse.Namespace], Any]


class UsageError(CorralError):
    def __init__(self, message: str) -> None:
        super().__init__("usage", message)


class _NotConfirmed(CorralError):
    """Its message is the question, which keeps the lines that a terminal would have shown."""


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        options |= {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
        super().__init__(**options)

    def error(self, message: str) -> NoReturn:
        if typed := re.match(
            r"argument COMMAND: invalid choice: '(.*?)' \(choose from (.*)\)", message
        ):
            from difflib import get_close_matches

            near = get_close_matches(typed[1].lower(), re.findall(r"[\w-]+", typed[2]), 1)
            message = f"there is no command {quoted(typed[1])}" + "".join(
                f"; try {v}" for v in near
            )
        raise UsageError(f"{message[:1].upper()}{message[1:]}. See `{self.prog} --help`.")

    def _parse_optional(self, text: str) -> Any:
        # So that `-1,5` is refused as a negative amount, not as an unknown option.
        negative = text[:1] == "-" and text[1:2] in tuple("0123456789.,")
        return None if negative else super()._parse_optional(text)


class Verbs:
    """A group of verbs. Each takes --json and --yes."""

    def __init__(self, parser: argparse.ArgumentParser, *, required: bool = True) -> None:
        """Without `required`, `parser` is a verb too, which runs when none of these is named."""
        self._verbs = parser.add_subparsers(
            metavar="COMMAND", required=required, parser_class=Parser
        )

    def add(self, name: str, handler: Handler, summary: str, *examples: str) -> Parser:
        epilog = "examples:\n" + "\n".join(f"  {example}" for example in examples)
        description = f"{summary[0].upper()}{summary[1:]}."
        verb = self._verbs.add_parser(name, help=summary, description=description, epilog=epilog)
        verb.add_argument("--json", action="store_true", help="print one JSON value")
        verb.add_argument("-y", "--yes", action="store_true", help="confirm without being asked")
        verb.set_defaults(handler=handler, verb_parser=verb)
        return verb

    def __contains__(self, name: object) -> bool:
        return name in self._verbs.choices

    def group(self, name: str, summary: str) -> "Verbs":
        return Verbs(self._verbs.add_parser(name, help=summary))


class Result:
    """What a verb gives: `value` for --json, and `text` for people."""

    def __init__(self, value: object, text: str, *, ok: bool = True) -> None:
        self.value = value
        self.text = text
        self.ok = ok


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> str:
    """A heading that ends in `>` is aligned to the right."""
    cells = [[visible("–" if cell is None else str(cell)) for cell in row] for row in rows]  # noqa: RUF001
    if not cells:
        return empty
    titles = [heading.rstrip(">") for heading in headings]
    widths = [max(map(len, column)) for column in zip(titles, *cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if heading.endswith(">") else cell.ljust(width)
            for cell, width, heading in zip(row, widths, headings, strict=True)
        ).rstrip()
        for row in [titles, *cells]
    )


def fields(pairs: Iterable[tuple[str, object]]) -> str:
    """Labelled lines. Those without a value are left out."""
    given = [(label, str(value)) for label, value in pairs if value not in (None, "")]
    width = max(len(label) for label, _ in given)
    return "\n".join(f"{label.ljust(width)}  {visible(value)}" for label, value in given)


def clip(text: str, length: int = 40) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def note(text: str) -> None:
    print(visible(text, lines=True), file=sys.stderr, flush=True)


def progress(step: str) -> None:
    if sys.stderr.isatty():
        note(f"{step}…")


def interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def ask(prompt: str) -> str:
    print(visible(prompt, lines=True), end="", file=sys.stderr, flush=True)
    return input()


def confirm(args: argparse.Namespace, question: str, details: str = "") -> None:
    if args.yes:
        return
    if details:
        note(details + "\n")
    if not interactive():
        raise _NotConfirmed("not_confirmed", f"{question} Nothing was done: add --yes to confirm.")
    if ask(f"{question} [y/N] ").strip().lower() not in ("y", "yes"):
        raise CorralError("not_confirmed", "Nothing was done.")


def run(parser: Parser, argv: Sequence[str]) -> int:
    """Exit status: 0 done or queued, 1 refused or failed, 2 wrong usage."""
    as_json = "--json" in argv
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        args, left_over = parser.parse_known_args(argv)
        if left_over:  # argparse would point at the whole program's help
            args.verb_parser.error(f"too much was given: {' '.join(left_over)}")
        result: Result | int = args.handler(args)
        if isinstance(result, int):
            return result
        print(json.dumps(result.value) if as_json else visible(result.text, lines=True), flush=True)
        return 0 if result.ok else 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (Exception, KeyboardInterrupt) as raised:
        error = _explained(raised)
    if as_json:
        print(json.dumps({"error": error.to_json()}))
    else:
        detail = f"\nIt said (unverified): {visible(error.detail)}" if error.detail else ""
        lines = isinstance(error, _NotConfirmed) or error.code == "bad_rows"
        note(f"error: {visible(error.message, lines=lines)}{detail}")
    return 2 if isinstance(error, UsageError) else 1


def _explained(error: BaseException) -> CorralError:
    if isinstance(error, CorralError):
        return error
    if isinstance(error, KeyboardInterrupt | EOFError):
        return CorralError("interrupted", "Stopped. Anything that was already sent still counts.")
    if os.environ.get("CORRAL_DEBUG"):
        raise error
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return CorralError(
            "system", f"{where}{error.strerror or 'timed out'}. Mend that and retry."
        )
    return CorralError(
        "internal",
        f"Corral met a fault of its own ({type(error).__name__}). Check the history before you "
        "repeat a payment. CORRAL_DEBUG=1 shows where it happened, for a bug report.",
    )
