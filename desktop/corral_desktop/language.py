"""The window's language: one gettext catalogue for its Python, its QML and the core's errors.

It is chosen once, on import, so that a module's constants can be translated too.
"""

import os
import re
from collections import defaultdict
from functools import cached_property
from gettext import GNUTranslations
from pathlib import Path
from struct import error as struct_error
from typing import Any

from PySide6.QtCore import QCoreApplication, QLocale, QTranslator

CATALOGUES = Path(__file__).with_name("locale")
_NAMED = re.compile(r"\{(\w+)\}")
_PLACEHOLDER = re.compile(r"\{\w+\}|%L?[n1-9]")
_LONGEST_ERROR = 1000  # characters: matching a template is not linear


def faithful(translated: str, english: str) -> str:
    """A translation that has lost a placeholder would hide an amount or a name."""
    same = {*_PLACEHOLDER.findall(translated)} == {*_PLACEHOLDER.findall(english)}
    return translated if same else english


def _filled(text: str, values: dict[str, object]) -> str:
    """In one pass, so that a value which looks like a placeholder stays as it is."""
    return _NAMED.sub(lambda found: str(values[found[1]]), text) if values else text


class Catalogue(GNUTranslations):
    _catalog: dict[Any, str]

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with (folder / "corral.mo").open("rb") as file:
            super().__init__(file)

    @cached_property
    def errors(self) -> dict[str, list[tuple[str, str]]]:
        """By code, which is their context: each template and its translation, longest first."""
        found = defaultdict(list)
        for key in sorted(self._catalog, key=len, reverse=True):
            if isinstance(key, str) and "\x04" in key:
                code, english = key.split("\x04")
                found[code].append((english, faithful(self._catalog[key], english)))
        return found


def _load() -> Catalogue | None:
    folder = Path(os.environ.get("CORRAL_CATALOGUES") or CATALOGUES)
    for name in QLocale.system().uiLanguages(QLocale.TagSeparator.Underscore):
        try:
            return Catalogue(folder / name / "LC_MESSAGES")
        except (OSError, ValueError, struct_error):  # none, or a damaged one
            if name == "en":
                break
    return None


_catalogue = _load()


def tr(text: str, /, **values: object) -> str:
    """A whole label or sentence, with `{name}` for each of `values`."""
    if _catalogue and text:
        text = faithful(_catalogue.gettext(text), text)
    return _filled(text, values)


def trn(one: str, many: str, n: int, /, **values: object) -> str:
    """Like `tr`, in the plural form for `n`, which `{n}` shows."""
    text = one if n == 1 else many
    if _catalogue:
        text = faithful(_catalogue.ngettext(one, many, n), text)
    return _filled(text, values | {"n": number(n)})


def later(key: str) -> str:
    """Marks English that code goes by. It is translated, with `tr`, only where it is shown."""
    return key


def number(count: int) -> str:
    """A count, as the locale writes it. Never money, a tag or an id."""
    return QLocale().toString(count)


def told(code: str, message: str) -> str:
    """An error's message. The core words it in English, so its template is found again here."""
    if _catalogue and len(message) <= _LONGEST_ERROR:
        for english, translated in _catalogue.errors.get(code, ()):
            parts = _NAMED.split(english)
            if found := re.fullmatch("(.*?)".join(map(re.escape, parts[::2])), message, re.DOTALL):
                return _filled(translated, dict(zip(parts[1::2], found.groups(), strict=True)))
    return message


def install(app: QCoreApplication) -> None:
    """`qsTr` reads Qt's form of the catalogue.

    Not a translator in Python: Qt also asks it from the thread that loads QML.
    """
    if _catalogue:
        translator = QTranslator(app)
        translator.load(str(_catalogue.folder / "corral.qm"))
        app.installTranslator(translator)
