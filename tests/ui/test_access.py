"""One tour of the whole window, in a made-up language under a German locale."""

import json
import os
import re
import subprocess
import sys

import pytest

from support.wording import ROOT, strings, write_pseudo

GERMAN = "de_DE.UTF-8"


@pytest.mark.timeout(400)
def test_every_screen_is_within_reach_and_translated(tmp_path):
    write_pseudo(tmp_path / "locale", "de")
    env = os.environ | {
        "LANGUAGE": "de",
        "LC_ALL": "",
        "LC_TIME": GERMAN,
        "LC_NUMERIC": GERMAN,
        "PYTHONPATH": str(ROOT / "tests"),
    }
    env["CORRAL_CATALOGUES"] = str(tmp_path / "locale")
    subprocess.run([sys.executable, "-m", "ui.tour", tmp_path], env=env, check=True, timeout=380)
    report = json.loads((tmp_path / "tour.json").read_text())
    assert report["faults"] == {}

    literals = [(text, marked) for text, _, marked in strings("desktop", "qml")]
    theirs = {form for text, *_ in strings("core") for form in (text, text.capitalize())}
    ours = {text for text, marked in literals if marked} - theirs
    pieces = {piece for text in report["texts"] for piece in re.split(r" · |\n|: ", text)}
    assert not ours & pieces
    assert any(re.search(r"\d\. \w+\.? 20\d\d, \d\d:\d\d", text) for text in report["texts"])
