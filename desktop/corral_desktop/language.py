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


def _faithful(translated: str, english: str) -> str:
    """A translation that has lost a placeholder would hide an amount or a name."""
    same = {*_PLACEHOLDER.findall(translated)} == {*_PLACEHOLDER.findall(english)}
    return translated if same else english


def _filled(text: str, values: dict[str, object]) -> str:
    """In one pass, so that a value which looks like a placeholder stays as it is."""
    return _NAMED.sub(lambda found: str(values[found[1]]), text) if values else text


class Catalogue(GNUTranslations):
    _catalog: dict[Any, str]

    @cached_property
    def errors(self) -> dict[str, list[tuple[str, str]]]:
        """By code, which is their context: each template and its translation, longest first."""
        found = defaultdict(list)
        for key in sorted(self._catalog, key=len, reverse=True):
            if isinstance(key, str) and "\x04" in key:
                code, english = key.split("\x04")
                found[code].append((english, _faithful(self._catalog[key], english)))
        return found


def _load() -> Catalogue | None:
    folder = Path(os.environ.get("CORRAL_CATALOGUES") or CATALOGUES)
    for name in QLocale.system().uiLanguages(QLocale.TagSeparator.Underscore):
        try:
            with (folder / name / "LC_MESSAGES/corral.mo").open("rb") as file:
                return Catalogue(file)
        except (OSError, ValueError, struct_error):  # none, or a damaged one
            if name == "en":
                break
    return None


_catalogue = _load()


def tr(text: str, /, **values: object) -> str:
    """A whole label or sentence, with `{name}` for each of `values`."""
    if _catalogue and text:
        text = _faithful(_catalogue.gettext(text), text)
    return _filled(text, values)


def trn(one: str, many: str, n: int, /, **values: object) -> str:
    """Like `tr`, in the plural form for `n`, which `{n}` shows."""
    text = one if n == 1 else many
    if _catalogue:
        text = _faithful(_catalogue.ngettext(one, many, n), text)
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


class _ForQml(QTranslator):
    def isEmpty(self) -> bool:
        return False

    def translate(  # type: ignore[override]  # None is Qt's null string: no translation
        self, _context: str, text: str, /, _comment: str | None = None, n: int = -1
    ) -> str | None:
        if not (_catalogue and text):
            return None
        translated = _catalogue.gettext(text) if n < 0 else _catalogue.ngettext(text, text, n)
        return _faithful(translated, text)


def install(parent: QCoreApplication) -> None:
    """Have `qsTr` read the catalogue. Without one, QML never calls into Python for its words."""
    if _catalogue:
        parent.installTranslator(_ForQml(parent))
