import csv
import json
import shutil
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from corral.keys.device import DeviceKeys
from corral.keys.owner import OwnerKeys
from corral.keys.words import new_words
from corral.model.errors import CorralError
from corral.model.spends import Payment, Spend, State
from corral.model.spreadsheets import from_cell, to_cell
from corral.owner import alarms
from corral.owner.alarms import Alarm
from corral.owner.audit import chain, exports, sealing
from corral.owner.audit.log import record
from corral.owner.context import Owner
from corral.owner.records import Agent, Request
from corral.owner.store import Store, Tables, Touched, notes
from corral.protocol.messages import DaemonInfo, Said

MANUAL = Path(__file__).parents[2] / "docs" / "audit.md"
ADDRESS = "0x" + "11" * 20
NAME = '=HYPERLINK("x");@ü'


def owner_at(home):
    owner = Owner(home)
    owner.keys.owner = OwnerKeys(new_words())
    owner.keys.device = DeviceKeys.generate(owner.keys.owner, "laptop")
    info = DaemonInfo(version="", signer=ADDRESS)
    owner.store.save_agent(Agent(id="a", name=NAME, daemon_key="a", route="", info=info))
    return owner


@pytest.fixture
async def owner(tmp_path):
    owner = owner_at(tmp_path / "home")
    for number in range(4):
        record(owner, "limits", f"-{number}\n'x", "a", amount="1.5", reason='\t+1,"\\\u202e')
    yield owner
    await owner.close()


def sql(owner, statement, *values):
    with closing(sqlite3.connect(owner.store.path)) as file, file:
        file.execute(statement, values)


@settings(derandomize=True, max_examples=300)
@given(st.text("=+-@';\t\r\n\" a\uff1d"))
def test_a_cell_never_runs_and_reads_back_exactly(text):
    cell = to_cell(text)
    assert from_cell(cell) == text
    assert not cell.startswith(("\t", "\r"))
    for part in cell.replace("\t", ";").replace("\n", ";").replace("\r", ";").split(";"):
        assert not part.lstrip(' "').startswith(tuple("=+-@\uff1d"))


async def test_both_forms_verify_as_the_manual_says(owner, tmp_path, monkeypatch, capsys):
    owner.store.remove_agent("a")
    for name in ("log.CSV", "log.json"):
        written = await exports.export(owner, tmp_path / name)
        assert written == exports.verify(tmp_path / name, owner.keys.owner.authority_public.hex())
        assert (written.fault, written.entries) == ("", 5)
        assert "Another owner" in exports.verify(tmp_path / name, "00" * 32).fault
    with (tmp_path / "log.CSV").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[1]["agent"] == "'=HYPERLINK(\"x\");'@ü"
    assert not any(cell.startswith(tuple("=+-@\t\r")) for row in rows for cell in row.values())

    script = MANUAL.read_text(encoding="utf-8").split("```python")[1].split("```")[0]
    monkeypatch.setattr("sys.argv", ["", str(tmp_path / "log.json")])
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        exec(script, {})
    assert written.owner in capsys.readouterr().out
    rows = json.loads((tmp_path / "log.json").read_bytes())
    (tmp_path / "pretty.json").write_text(json.dumps(rows, indent=2, sort_keys=True))
    assert not exports.verify(tmp_path / "pretty.json").fault


@pytest.mark.parametrize("name", ["log.csv", "log.json"])
async def test_no_edit_of_an_export_goes_unseen(owner, tmp_path, name):
    await exports.export(owner, path := tmp_path / name)
    whole = path.read_bytes()
    lines = whole.splitlines(keepends=True)
    edits = [b"".join(lines[:at] + lines[at + 1 :]) for at in range(len(lines))]
    edits += [b"".join(lines[: at + 1] + lines[at:]) for at in range(len(lines))]
    edits += [whole[:at] for at in range(0, len(whole) - 3, 97)]
    edits += [whole[:at] + b"~" + whole[at + 1 :] for at in range(0, len(whole) - 2, 13)]
    edits += [b"[" * 10**6, whole.replace(b"1.5", b"1.6")]
    for edit in edits:
        path.write_bytes(edit)
        try:
            assert exports.verify(path).fault, edit
        except CorralError as error:
            assert error.code == "data_too_new"


async def test_a_failed_export_leaves_the_old_file(owner, tmp_path, monkeypatch):
    (folder := tmp_path / "out").mkdir()
    (path := folder / "log.csv").write_text("earlier")

    def full(_descriptor):
        raise OSError(28, "No space left on device")

    await sealing.seal(owner)
    monkeypatch.setattr(sealing, "write_private", lambda *_: None)
    monkeypatch.setattr(exports.os, "fsync", full)
    with pytest.raises(CorralError, match="No space"):
        await exports.export(owner, path)
    assert [each.read_text() for each in folder.iterdir()] == ["earlier"]


@pytest.mark.parametrize("harm", ["rewritten", "cut", "unsealed", "resealed"])
async def test_an_altered_log_is_never_signed_as_whole(owner, tmp_path, harm):
    assert not (await sealing.verify(owner)).fault
    if harm == "rewritten":
        head = chain.START
        for entry in owner.store.entries_after(0, 99):
            head = entry._replace(summary="Nothing.").digest(head)
            statement = "UPDATE audit SET summary = 'Nothing.', hash = ? WHERE number = ?"
            sql(owner, statement, head, entry.number)
    elif harm == "cut":
        sql(owner, "DELETE FROM audit WHERE number > 3")
    elif harm == "unsealed":
        (owner.home / "audit.seal").unlink()
    else:
        await sealing.seal(other := owner_at(tmp_path / "other"))
        shutil.copy(other.home / "audit.seal", owner.home)
        await other.close()
    await exports.export(owner, tmp_path / "log.csv")
    assert "found it altered" in exports.verify(tmp_path / "log.csv").fault
    assert [(a.key, a.severe) for a in alarms.standing(owner)] == [("audit", True)]


def test_a_request_and_its_entries_are_written_together(owner):
    payment = Payment(id="1" * 64, network="base", asset="0x" + "0" * 40, amount=10**17, to=ADDRESS)
    spend = Spend(payment=payment, state=State.PENDING, created=1, deadline=2)
    head = owner.store.audit_head()
    with pytest.raises(KeyError), owner.store.writing():
        owner.store.save_request(Request(agent_id="a", reported=spend))
        raise KeyError
    assert owner.store.audit_head() == head
    for state in (State.PENDING, State.PENDING, State.APPROVED, State.FAILED, State.UNKNOWN):
        owner.store.save_request(Request(agent_id="a", reported=replace(spend, state=state)))
    found = owner.store.entries_after(head[0], 9)
    assert [e.kind for e in found] == ["request", "failed", "reopened"]
    assert {(e.amount, e.asset, e.authority) for e in found} == {("0.1", "ETH", "agent")}


async def test_an_alarm_is_shared_and_stays_dismissed(owner):
    other, heard = Owner(owner.home), []
    other.store.subscribe(heard.append)
    alarms.raise_alarm(owner, alarm := Alarm("lease/a", "It runs out", "In 3 days.", agent_id="a"))
    other.store.poll()
    assert (heard, alarms.standing(other)) == ([Touched("alarms")], [alarm])
    alarms.raise_alarm(owner, alarm)
    other.store.poll()
    assert len(heard) == 1
    alarms.dismiss(owner, "lease")
    alarms.raise_alarm(other, replace(alarm, text="In 2 days."))
    assert not alarms.standing(owner)
    alarms.raise_alarm(other, worse := replace(alarm, severe=True))
    owner.store.update_agent("a", name="b")
    assert alarms.standing(owner) == [worse]
    owner.store.remove_agent("a")
    assert not alarms.standing(owner)
    await other.close()


def test_a_features_tables_migrate_and_newer_ones_are_refused(tmp_path):
    steps = [["CREATE TABLE x (a)"], ["ALTER TABLE x ADD b"]]
    with closing(Store(tmp_path)) as store:
        with pytest.raises(KeyError), store.writing():
            store.tables(Tables("x", steps[:1]))
            raise KeyError
        store.tables(Tables("x", steps[:1])).run("INSERT INTO x VALUES (1)")
    with closing(Store(tmp_path)) as store:
        assert store.tables(Tables("x", steps)).run("SELECT * FROM x") == [(1, None)]
    with closing(Store(tmp_path)) as store, pytest.raises(CorralError, match="newer"):
        store.tables(Tables("x", steps[:1]))


def test_a_daemon_cannot_pile_up_notes(owner, monkeypatch):
    monkeypatch.setattr(notes, "MOST_NOTES", 3)
    for agent, number in [("b", 0), *(("a", n) for n in range(6))]:
        owner.store.add_note(agent, Said(str(number), 9 - number, False, "hi"))
    assert [each.id for each in owner.store.notes("a", Said)] == ["5", "4", "3"]
    assert len(owner.store.notes("b", Said)) == 1
