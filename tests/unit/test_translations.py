import re
from datetime import date, datetime

import pytest
from PySide6.QtCore import QLocale

from corral.model.errors import CorralError
from corral.model.networks import XAH
from corral_desktop import language, wording
from corral_desktop.language import tr, trn
from support.wording import ROOT, pseudo, strings, write_catalogue, write_pseudo

_WORDS = re.compile(
    r"(?<![\w./:+-])[A-Z][a-z]+(?![\w/+]|\.qml)"
    r"|(?<![\w./-])[a-z]{2,}[,:.]? [\w{]|[\w}][,:.]? \(?[a-z]{2,}\b"
)
_NAMES = "Arweave", "Corral", "Hermes Agent", "Inter", "JetBrains Mono", "Ledger", "Logos Storage"
_MORE_NAMES = "Logos Execution Zone (LEZ)", "Logos Messaging · {}", "Trezor", "Xahau", "⌘ Return"
_TYPED = "1 day", "1 hour", "1 minute", "df -h .", "play money", "python3 bot.py"
_COMMANDS = "corral-agent run\ncorral-agent pair", "age -d -i {} {} | zstd -d | tar -xp"
_NOT_SHOWN = "Call", "It", "Notify", "ddd MMM d", "ddd d MMM", "this one", "[,،]? ?dddd[,،]? ?"
_TO_A_TERMINAL = "Corral is open already.", "corral: {}"
UNTRANSLATED = {*_NAMES, *_MORE_NAMES, *_TYPED, *_COMMANDS, *_NOT_SHOWN, *_TO_A_TERMINAL}


def test_no_words_of_the_window_are_bare_or_fragments():
    found = list(strings("desktop", "qml"))
    keys = _keys()
    bare = [
        f"{place} {text!r}"
        for text, place, marked in found
        if not marked and _WORDS.search(text) and text not in UNTRANSLATED | keys
    ]
    assert not bare, "Mark these with tr, trn, later or qsTr:\n" + "\n".join(bare)
    assert not [place for text, place, marked in found if marked and text != text.strip()]


def _keys():
    sources = (path.read_text("utf-8") for path in (ROOT / "desktop").rglob("*.py"))
    return {key for source in sources for key in re.findall(r'later\("(.*?)"\)', source)}


@pytest.fixture
def speak(tmp_path, monkeypatch):
    def speak(*languages):
        system = type("System", (), {"uiLanguages": lambda *_: languages})
        monkeypatch.setenv("CORRAL_CATALOGUES", str(tmp_path))
        monkeypatch.setattr(QLocale, "system", system)
        monkeypatch.setattr(language, "_catalogue", language._load())

    return speak


def test_a_translation_has_its_plurals_and_never_loses_a_value(tmp_path, speak):
    agents, approve = ("{n} agent", "{n} agents"), "Approve {amount}"
    asks = "{name} asks to pay {amount}"
    polish = {
        agents: ("{n} agent", "{n} agenty", "{n} agentów"),
        approve: "Zatwierdź",
        asks: "{amount}: prosi {name}",
    }
    write_catalogue(tmp_path, "pl", polish)
    speak("pl_PL", "pl")
    assert [trn(*agents, n) for n in (1, 22, 5)] == ["1 agent", "22 agenty", "5 agentów"]
    assert tr(approve, amount="5 XAH") == "Approve 5 XAH"
    assert tr(asks, name="{amount}", amount="5 XAH") == "5 XAH: prosi {amount}"

    speak("en_GB", "en", "pl")
    assert trn(*agents, 5) == "5 agents"
    (tmp_path / "pl/LC_MESSAGES/corral.mo").write_bytes(b"\xde")
    speak("pl")
    assert trn(*agents, 5) == "5 agents"


def test_an_error_of_the_core_is_translated_by_its_code(tmp_path, speak):
    write_pseudo(tmp_path, "de")
    speak("de")
    with pytest.raises(CorralError) as refusal:
        XAH.parse("0.0000001")
    shown = wording.message(refusal.value)
    assert shown.startswith("[") and "0.0000001" in shown
    assert language.told("other", refusal.value.message) == refusal.value.message
    assert tr("Deny") == pseudo("Deny")


@pytest.mark.parametrize(
    ("name", "moment", "day", "count"),
    [
        ("de_DE", "3. Feb. 2027, 16:05", "Mi. 3 Feb.", "12.000 agents"),
        ("en_US", "Feb 3, 2027, 4:05 PM", "Wed Feb 3", "12,000 agents"),
        ("en_GB", "3 Feb 2027, 16:05", "Wed 3 Feb", "12,000 agents"),
    ],
)
def test_dates_and_counts_follow_the_locale_and_money_does_not(name, moment, day, count):
    before = QLocale()
    QLocale.setDefault(QLocale(name))
    try:
        shown = wording.moment(datetime(2027, 2, 3, 16, 5).timestamp())
        assert shown.replace("\u202f", " ") == moment
        assert wording.day(date(2027, 2, 3)) == day
        assert trn("{n} agent", "{n} agents", 12_000) == count
        assert XAH.show(XAH.parse("1250.5")) == "1250.5 XAH"
        with pytest.raises(CorralError, match=r"1250.*1\.25|1\.25.*1250"):
            XAH.parse("1,250")
    finally:
        QLocale.setDefault(before)
