"""Memory as Remarks, without a ledger."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corral.ledgers.xahau.remarks import last_pulse
from corral.ledgers.xahau.remarks_format import DIGEST, Cipher, Remark, remarks_of
from corral.model.errors import CorralError

KEY, TOKEN = bytes(range(32)), "AB" * 32


class Token:
    def __init__(self, **values):
        self.cipher, self.held = Cipher(KEY, TOKEN), {}
        self.write(values)

    @property
    def state(self):
        return self.cipher.open(self.held)

    def write(self, changes, sealing=()):
        """The names that were sent."""
        ride = {"pulse": 7, "pointer": b"p" * 49}
        tx = self.cipher.writing(self.held, self.state, changes=changes, sealing=sealing, **ride)
        names = [bytes.fromhex(item["Remark"]["RemarkName"]) for item in tx["Remarks"]]
        assert len(set(names)) == len(names) <= 32
        assert not any(self.held[name].immutable for name in self.held.keys() & names)
        self.held = {name: old for name, old in self.held.items() if name not in names}
        self.held |= remarks_of(tx)
        assert len(self.held) <= 32
        assert all(0 < len(remark.value) <= 256 for remark in self.held.values())
        return names


def code(call, *arguments):
    with pytest.raises(CorralError) as raised:
        call(*arguments)
    return raised.value.code


def prose(size, seed=0):
    return random.Random(seed).randbytes(size // 2).hex()


def test_only_what_changed_is_sent():
    long = prose(5000)
    token = Token(a="first", long=long, z="last")
    assert token.write({}) == [DIGEST]
    assert len(token.write({"a": "first, and now a good deal longer"})) <= 3
    for edited in ("x" + long, long[:2500] + "new" + long[2500:], long[3:], long + "more"):
        assert len(token.write({"long": edited})) <= 6
        assert token.state.values["long"] == edited
    assert not any(long[:16].encode() in remark.value for remark in token.held.values())


def test_about_seven_kilobytes_fit_and_more_is_refused():
    token = Token(v=prose(31 * 225 - 3) + "x")
    assert (len(token.held), token.state.shown().free) == (32, 0)
    assert code(token.write, {"w": ""}) == "memory_full"
    token.write({"v": None})
    assert list(token.held) == [DIGEST]
    token.write({f"n{n}": prose(24, n) for n in range(200)})
    assert code(token.write, {"one more": ""}) == "memory_full"


def test_a_sealed_value_never_changes_and_its_neighbours_still_do():
    token = Token(vow=prose(300), note="n")
    token.write({}, ["vow"])
    assert sum(remark.immutable for remark in token.held.values()) == 2
    assert code(token.write, {"vow": "other"}) == code(token.write, {"vow": None}) == "sealed"
    assert code(token.write, {}, ["nothing"]) == "unknown_value"
    token.write({"note": prose(6400, 1), "vow": prose(300)})
    assert token.state.sealed == {"vow"}


def test_each_fault_is_named():
    token = Token(v=prose(600))
    older, opened = dict(token.held), token.cipher.open
    token.write({"v": prose(600, 1)})
    held = token.held
    assert code(Cipher(bytes(32), TOKEN).open, held) == "wrong_remarks_key"
    assert code(Cipher(KEY, "CD" * 32).open, held) == "broken_seal"
    assert code(opened, {n: r for n, r in held.items() if n != b"m01"}) == "missing_chunk"
    assert code(opened, {n: r for n, r in held.items() if n != DIGEST}) == "broken_seal"
    for change in ({b"m01": older[b"m01"]}, {b"m00": held[b"m01"]}, {DIGEST: Remark(b"?")}):
        assert code(opened, held | change) == "broken_seal"
    assert code(opened, held | {DIGEST: Remark(b"\2" + held[DIGEST].value[1:])}) == "data_too_new"


def test_foreign_remarks_break_nothing():
    token = Token(v=prose(600))
    token.held |= {b"\xff": Remark(b"?"), b"m20": Remark(b"?", True), b"x": Remark(b"?", True)}
    token.held[b"m00"] = token.held[b"m00"]._replace(immutable=True)
    assert token.state.values == {"v": prose(600)}
    token.write({"v": prose(6000, 1)})
    assert token.state.values == {"v": prose(6000, 1)}
    odd = {"Remarks": [7, {}, {"Remark": {"RemarkName": "zz", "RemarkValue": 1}}]}
    assert remarks_of(odd) == remarks_of({"Remarks": "x"}) == {}


def test_a_beat_dated_ahead_does_not_count():
    value = Token().held[DIGEST].value.hex()
    entry = {"Remarks": [{"Remark": {"RemarkName": DIGEST.hex(), "RemarkValue": value}}]}
    assert (last_pulse([entry, None], 7), last_pulse([entry, None], 6)) == (7, 0)


TEXTS = st.none() | st.text(max_size=20) | st.builds(prose, st.integers(0, 3500), st.integers(0, 2))
EDITS = st.tuples(st.sampled_from("abcdeé"), TEXTS, st.integers(0, 9))


@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(st.lists(EDITS, min_size=8, max_size=25))
def test_any_run_of_edits_reads_back_exactly(edits):
    token, model = Token(), {}
    for name, text, dice in edits:
        try:
            token.write({name: text}, [name] if text is not None and not dice else [])
            model[name] = text
        except CorralError as error:
            full = len((text or "").encode()) > token.state.shown().free - 460
            assert (error.code, True) in (
                ("sealed", name in token.state.sealed),
                ("memory_full", full),
            )
        assert token.state.values == {
            name: text for name, text in model.items() if text is not None
        }
