import base64
import hashlib
import textwrap
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corral.channel.pairing import PREFIX, PairingCode
from corral.model.errors import CorralError

CODE = PairingCode(bytes(range(32)), bytes(range(32, 48)), "ws://127.0.0.1:7420")
TEXT = (
    "corral_aeaegaabaibqibiga4eascqlbqgq4dyqcejbgfavcylrqgi2dmob2hq7eaqseizeeutcokbjfivsyljof53x"
    "gorpf4ytenzogaxdalrrhi3timrqbvzrbwa"
)
BODY = CODE.daemon_key + CODE.secret + CODE.route.encode()


def wrap(version, body):
    data = bytes([version]) + len(body).to_bytes(2) + body
    return PREFIX + base64.b32encode(data + hashlib.sha256(data).digest()[:4]).decode().rstrip("=")


def refusal(text):
    with pytest.raises(CorralError) as caught:
        PairingCode.parse(text)
    said = caught.value.message + caught.value.detail
    assert not any(TEXT[at : at + 8] in said for at in range(len(TEXT) - 8))
    return caught.value


def test_the_documented_vector():
    assert CODE.encode() == TEXT == wrap(1, BODY).lower()
    assert PairingCode.parse(TEXT) == CODE
    assert TEXT in (Path(__file__).parents[2] / "docs/channel.md").read_text(encoding="utf-8")


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.binary(min_size=32, max_size=32),
    st.binary(min_size=16, max_size=16),
    st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=1, max_size=255),
)
def test_any_code_is_one_word_and_comes_back(key, secret, route):
    code = PairingCode(key, secret, route)
    assert code.encode().isidentifier()
    assert PairingCode.parse(code.encode()) == code


@pytest.mark.parametrize(
    "pasted",
    [
        TEXT.upper(),
        f"  {TEXT}\r\n",
        f'"{TEXT}"',
        f"'{TEXT}'",
        f"`{TEXT}`",
        f"\u201c{TEXT}\u201d",
        f"\ufeff{TEXT}\u200b",
        " ".join(textwrap.wrap(TEXT, 4)),
        "\n> ".join(textwrap.wrap(TEXT, 40)),
        "\\\n".join(textwrap.wrap(TEXT, 40)),
    ],
)
def test_pasting_does_no_harm(pasted):
    assert PairingCode.parse(pasted) == CODE


def test_every_typo_is_caught():
    for at, right in enumerate(TEXT):
        for wrong in set("abcdefghijklmnopqrstuvwxyz0123456789\u00e9") - {right}:
            with pytest.raises(CorralError) as caught:
                PairingCode.parse(TEXT[:at] + wrong + TEXT[at + 1 :])
            assert caught.value.code == "bad_pairing_code"


def test_every_truncation_is_named():
    for end in range(len(PREFIX), len(TEXT)):
        assert "cut short" in refusal(TEXT[:end]).message


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "does not start with"),
        (TEXT[3:], "does not start with"),
        (TEXT[:50] + "z" + TEXT[51:], "typo"),
        (TEXT + "a", "extra characters"),
        (TEXT * 1000, "too long"),
        (wrap(0, BODY), "unknown version"),
        (wrap(1, b"short"), "wrong size"),
    ],
    ids=range(7),
)
def test_each_problem_is_named(text, problem):
    assert problem in refusal(text).message


def test_a_newer_code_asks_for_an_upgrade():
    error = refusal(wrap(2, b"laid out in some other way"))
    assert error.code == "version_mismatch"
    assert "Upgrade the app" in error.message


@pytest.mark.parametrize("route", [b"", b"ws://a\x1b[2J:1", b"ws://\xff:1", b"w" * 256])
def test_a_code_cannot_smuggle_an_unprintable_route(route):
    assert refusal(wrap(1, BODY[:48] + route)).code == "bad_route"


def test_the_secret_is_not_in_repr():
    assert "s3cr3t" not in repr(PairingCode(bytes(32), b"s3cr3t" + bytes(10), CODE.route))
