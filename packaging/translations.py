"""Write the template for translators, and update and compile each language's catalogue.

The template holds what `tr`, `trn`, `later` and `qsTr` are given, and each error that the core
raises with a literal code and message. Name a language, such as `de`, to start its catalogue.
"""

import ast
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import Element, ElementTree, SubElement

from babel.messages import Catalog, mofile, pofile

from corral_desktop.language import faithful

ROOT = Path(__file__).resolve().parents[1]
LOCALE = ROOT / "desktop/corral_desktop/locale"
TEMPLATE = ROOT / "dist/corral.pot"
QS_TR = re.compile(r'qsTr\(("(?:[^"\\]|\\.)*")')
_NEVER_IN_THE_WINDOW = {"agent", "cli"}


def _calls(path: Path) -> Iterator[tuple[str, ast.Call]]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            yield node.func.id, node


def _place(path: Path, line: int) -> list[tuple[str, int]]:
    return [(path.relative_to(ROOT).as_posix(), line)]


def _literal(node: ast.expr) -> str:
    """An f-string has `{1}`, `{2}` and so on for its values. Empty for any other expression."""
    if isinstance(node, ast.JoinedStr):
        numbers = iter(range(1, len(node.values) + 1))
        return "".join(_literal(part) or f"{{{next(numbers)}}}" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def template() -> Catalog:
    found = Catalog(project="Corral", header_comment="# Corral's window.", fuzzy=False)
    for path in sorted((ROOT / "desktop").rglob("*.py")):
        for name, call in _calls(path):
            if name in ("tr", "trn", "later") and (text := _literal(call.args[0])):
                forms = (text, _literal(call.args[1])) if name == "trn" else text
                found.add(forms, locations=_place(path, call.lineno))
    for path in sorted((ROOT / "qml").rglob("*.qml")):
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
            for text in map(json.loads, QS_TR.findall(line)):
                found.add((text, text) if "%Ln" in text else text, locations=_place(path, number))
    core = ROOT / "core/corral"
    for path in sorted(core.rglob("*.py")):
        if path.relative_to(core).parts[0] in _NEVER_IN_THE_WINDOW:
            continue
        for name, call in _calls(path):
            if name == "CorralError" and len(call.args) > 1:
                code, text = map(_literal, call.args[:2])
                if code and re.search("[a-z] [a-z]", text):
                    found.add(text, context=code, locations=_place(path, call.lineno))
    for message in found:
        message.flags.discard("python-format")  # a guess of Babel's, from any percent sign
    return found


def _write(catalogue: Catalog, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        pofile.write_po(file, catalogue, include_lineno=False)
    print(path.relative_to(ROOT))


def _for_qml(catalogue: Catalog) -> ElementTree:
    """In Qt's format, which looks a text up under the name of its QML file."""
    root = Element("TS", language=str(catalogue.locale))
    for message in catalogue:
        plural = message.pluralizable
        english, forms = (
            (message.id[0], message.string) if plural else (message.id, [message.string])
        )
        if message.fuzzy or not all(forms):
            continue
        for name in {Path(file).stem for file, _ in message.locations if file.endswith(".qml")}:
            context = SubElement(root, "context")
            SubElement(context, "name").text = name
            entry = SubElement(context, "message", numerus="yes" if plural else "no")
            SubElement(entry, "source").text = english
            translation = SubElement(entry, "translation")
            for form in forms:
                holder = SubElement(translation, "numerusform") if plural else translation
                holder.text = faithful(form, english)
    return ElementTree(root)


def compile_into(folder: Path, catalogue: Catalog) -> None:
    """corral.mo for Python, and corral.qm for QML."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "corral.mo").open("wb") as file:
        mofile.write_mo(file, catalogue)
    with TemporaryDirectory() as scratch:
        _for_qml(catalogue).write(source := Path(scratch, "corral.ts"), "utf-8")
        release = Path(sys.executable).with_name("pyside6-lrelease")
        subprocess.run([release, "-silent", source, "-qm", folder / "corral.qm"], check=True)


def main(new: list[str]) -> None:
    texts = template()
    _write(texts, TEMPLATE)
    for language in sorted({*new, *(path.name for path in LOCALE.glob("*"))}):
        path = LOCALE / language / "LC_MESSAGES/corral.po"
        catalogue = Catalog(locale=language, project="Corral", fuzzy=False)
        if path.exists():
            with path.open("rb") as old:
                catalogue = pofile.read_po(old)
        catalogue.update(texts, no_fuzzy_matching=True)
        _write(catalogue, path)
        compile_into(path.parent, catalogue)


if __name__ == "__main__":
    main(sys.argv[1:])
