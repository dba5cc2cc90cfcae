"""The window's strings as its sources have them, and a made-up language for them."""

import ast
import importlib.util
import json
import re
from pathlib import Path

from babel.messages import Catalog

ROOT = Path(__file__).parents[2]
_QML_STRING = re.compile(r'//.*|/`[^/]*/g|"(?:[^"\\]|\\.)*"|`[^`]*`')
_ACCENTS = str.maketrans("aeiouyAEIOU", "àéïôüÿÀÉÏÔÜ")


def _tool():
    spec = importlib.util.spec_from_file_location("pot", ROOT / "packaging/translations.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def pseudo(text):
    """Longer than the English, and equal to it in no word."""
    parts = re.split(r"(\{\w+\}|%L?[n1-9])", text)
    parts[::2] = (part.translate(_ACCENTS) for part in parts[::2])
    return f"[{''.join(parts)}]"


def write_catalogue(folder, language, translations):
    catalogue = Catalog(locale=language, fuzzy=False)
    for english, translated in translations.items():
        catalogue.add(english, translated)
    _tool().compile_into(folder / language / "LC_MESSAGES", catalogue)


def write_pseudo(folder, language):
    tool = _tool()
    catalogue = tool.template()
    catalogue.locale = language
    for each in catalogue:
        each.string = tuple(map(pseudo, each.id)) if each.pluralizable else pseudo(each.id)
    tool.compile_into(folder / language / "LC_MESSAGES", catalogue)


def _python_strings(node, marked=False):
    if isinstance(node, ast.Assert) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    ):
        return
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value, node.lineno, marked
    elif isinstance(node, ast.JoinedStr):
        parts = (part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
        yield "".join(parts), node.lineno, False
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                yield from _python_strings(part.value)
    else:
        name = getattr(getattr(node, "func", None), "id", "")
        texts = node.args[: 2 if name == "trn" else 1] if name in ("tr", "trn", "later") else []
        for field, value in ast.iter_fields(node):
            if field not in ("annotation", "returns") and name not in ("cast", "Slot"):
                for child in value if isinstance(value, list) else [value]:
                    if isinstance(child, ast.AST):
                        yield from _python_strings(child, child in texts)


def _qml_strings(source):
    for number, line in enumerate(source.splitlines(), 1):
        for found in _QML_STRING.finditer(line):
            if found[0][0] == '"':
                yield json.loads(found[0]), number, line[: found.start()].endswith("qsTr(")
            elif found[0][0] == "`":
                yield re.sub(r"\$\{[^}]*\}", "{}", found[0][1:-1]), number, False


def strings(*folders):
    """Each literal: its text, its place, and whether it is marked for translation."""
    for path in (path for folder in folders for path in sorted((ROOT / folder).rglob("*"))):
        if path.suffix in (".py", ".qml"):
            source = path.read_text("utf-8")
            python = path.suffix == ".py"
            for text, line, marked in (
                _python_strings(ast.parse(source)) if python else _qml_strings(source)
            ):
                yield text, f"{path.relative_to(ROOT)}:{line}", marked
