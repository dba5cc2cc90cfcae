import csv
import sqlite3

import pytest

from corral.keys.vault import Vault
from corral.keys.words import new_words
from corral.model.errors import CorralError
from corral.model.networks import PRESETS, XAHAU
from corral.model.spends import Payment
from corral.owner.card_alerts import unfamiliar
from corral.owner.context import Owner
from corral.owner.payees import book, editing, files
from corral.owner.payees.book import Book
from corral.owner.payees.entries import Entry

ACME = "0x5FbDB2315678afecb367f032d93F642f64180aa3"
TWIN = "0x5fbd" + "9" * 32 + "0aa3"
EXCHANGE = "rHb9CJAWyB4rj91VRWn96DkukG4bwdtyTh"


def address(number):
    return f"0x{number:040}"


@pytest.fixture
async def owner(tmp_path):
    Vault(tmp_path).create(new_words(), "long enough", cheap=True, use_keyring=False)
    made = Owner(tmp_path)
    await made.keys.unlock("long enough")
    yield made
    await made.close()


async def save(owner, name, at, tag="", tags="", **options):
    await editing.apply(owner, await editing.plan_entry(owner, name, at, tag, tags, **options))


async def planned(owner, text):
    (owner.home / "in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return await files.plan_import(owner, owner.home / "in.csv")


async def refusal(work):
    with pytest.raises(CorralError) as caught:
        await work
    return caught.value


def entries(owner):
    return [entry for entry, signed in Book(owner).search() if signed]


async def test_no_two_entries_pass_for_each_other(owner):
    await save(owner, " Acme  Pal ", ACME.lower(), tags="Cloud; #monthly,cloud")
    assert entries(owner) == [Entry("Acme Pal", ACME, None, ("cloud", "monthly"))]
    for name, at, code in (
        ("ACME pal", address(1), "name_taken"),
        ("\u0410\u0441me Pal", address(1), "name_alike"),
        ("Acrne-PaI", address(1), "name_alike"),
        ("Acmé Pa1", address(1), "name_alike"),
        ("Acme\u200b Pal", address(1), "bad_name"),
        (address(2), address(1), "bad_name"),
        ("Other", ACME, "address_taken"),
        ("Other", TWIN, "needs_acknowledgement"),
    ):
        assert (await refusal(save(owner, name, at))).code == code, name
    assert (await refusal(save(owner, "Other", address(1), "7"))).code == "bad_tag"
    await save(owner, "Mine", EXCHANGE, "0")
    await save(owner, "Theirs", EXCHANGE)
    await save(owner, "Acme", ACME, replacing="acme pal")
    assert [each.name for each in entries(owner)] == ["Acme", "Mine", "Theirs"]

    def alerts(tag):
        payment = Payment(id="0" * 64, network="xahau", asset="XAH", amount=1, to=EXCHANGE, tag=tag)
        return [alert.code for alert in unfamiliar(owner, payment)]

    assert (alerts(0), alerts(5)) == (["first_payment"], ["other_tag"])
    xahau = next(each for each in PRESETS if each.ledger == XAHAU)
    assert book.resolve(owner, xahau, " mine ", None) == (EXCHANGE, 0)
    for text, tag, code in (("Mine", 1, "tag_c"), ("Acme", None, "wrong_l"), ("Min", None, "unk")):
        with pytest.raises(CorralError) as caught:
            book.resolve(owner, xahau, text, tag)
        assert caught.value.code.startswith(code)


async def test_editing_the_database_earns_no_trust(owner):
    rows = "".join(f"{name},{address(n)}\n" for n, name in enumerate(("Ann", "Bo", "Cy", "Di"), 1))
    await editing.apply(owner, await planned(owner, "name,address\n" + rows))
    raw = sqlite3.connect(owner.store.path, isolation_level=None)
    removed = raw.execute("SELECT * FROM book WHERE name = 'Cy'").fetchone()
    editing.remove(owner, "cy")
    raw.execute(f"INSERT INTO book VALUES ({','.join('?' * len(removed))})", removed)
    raw.execute("UPDATE book SET address = ?1, place = ?1 WHERE name = 'Ann'", (TWIN,))
    raw.execute("UPDATE book SET place = ? WHERE name = 'Bo'", (address(9),))
    raw.close()
    owner.keys.lock()
    names = [Book(owner).name_at(at) for at in (TWIN, address(9), address(3), address(4))]
    assert names == ["", "", "", "Di"]
    assert (await refusal(save(owner, "Ed", address(5)))).code == "locked"
    assert "signature: 2" in (await files.export(owner, owner.home / "out.csv"))[1]
    with pytest.raises(CorralError, match="signature"):
        book.need(owner, "Ann")
    await owner.keys.unlock("long enough")
    await save(owner, "Ann", address(1))
    assert Book(owner).name_at(address(1)) == "Ann"


async def test_an_export_runs_nothing_and_imports_to_the_same_book(owner):
    names = ["=1+1", "+x;=y", "'quoted", '@a,"b"', "-5", "Müller 株式会社", "name"]
    for number, name in enumerate(names, 1):
        await save(owner, name, address(number), tags="=cmd, -x")
    await save(owner, "Zero", EXCHANGE, "0")
    before, path = entries(owner), owner.home / "out.csv"
    await files.export(owner, path)
    for separator in ",;":
        rows = csv.reader(path.read_text("utf-8-sig").splitlines(), delimiter=separator)
        assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    assert (await files.plan_import(owner, path)).empty
    for entry in before:
        editing.remove(owner, entry.name)
    await editing.apply(owner, await files.plan_import(owner, path))
    assert entries(owner) == before


async def test_an_import_shows_its_changes_and_happens_whole_or_not_at_all(owner):
    await save(owner, "Ann", address(1), tags="old")
    await save(owner, "Bo", address(2))
    await save(owner, "Mine", EXCHANGE, "7")
    head = "Our payees\r\n\r\nAddress; Name ;Notes\r\n"
    plan = await planned(
        owner,
        f'{head}{address(2)};Ann\r\n;;\r\n{address(1)}; Bo;"two\nlines"\r\n{EXCHANGE};MINE\r\n'
        f"{ACME};Acme\r\n{ACME};Acme\r\n{TWIN};Acne\r\n",
    )
    assert (plan.summary, plan.note) == (
        "2 new, 3 changed, 0 unchanged",
        'Columns left out: "Notes".',
    )
    assert [text.split(":")[0] for text in plan.warnings] == ["Line 4", "Line 6", "Line 11"]
    assert (await refusal(editing.apply(owner, plan))).code == "needs_acknowledgement"
    await editing.apply(owner, plan, acknowledged=True)
    assert Book(owner).named("ann") == Entry("Ann", address(2), None, ("old",))
    assert Book(owner).name_at(EXCHANGE, 7) == "MINE"
    assert (await refusal(editing.apply(owner, plan, acknowledged=True))).code == "book_changed"

    formatted = f'name,address,destination_tag\nO\u2019Neil,{EXCHANGE},"1,234,567.00"'
    assert (await planned(owner, formatted)).added == [Entry("O'Neil", EXCHANGE, 1234567)]

    before, good = entries(owner), f"name,address\nNew,{address(5)}\n"
    for text, named in (
        (f"{good}X,{ACME.replace('F', 'f', 1)}\nY\n", "Line 3: 0x5fbDB"),
        (f"{good}\nnew,{address(6)}\n", 'Line 4: "New" is on line 2'),
        (f"{good}Ann,{ACME}\n", "Line 3: That address is in the book"),
        (f"{good}X,{address(6)},more\n", "Line 3: It has more cells"),
        (f'{good}"X,{address(6)}\n', "Line 3 has a quotation mark"),
        (f"{good}Zoë,{address(6)}\n".encode("cp1252"), "Line 3 is not UTF-8"),
        (f"name,address,destination_tag\nX,{EXCHANGE},4.29E+09", "may have been rounded"),
        ("name,address,tag\n", "destination_tag if"),
        (f"New,{address(5)}\n", "No header"),
    ):
        assert named in (await refusal(planned(owner, text))).message
    assert entries(owner) == before
