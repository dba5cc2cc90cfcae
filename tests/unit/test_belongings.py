"""Two computers with the same words, and the roster carried between them by hand."""

import pytest

from corral.keys.words import new_words
from corral.owner import alarms, belongings, roster, tags
from corral.owner.context import Owner
from corral.owner.payees.book import Book
from corral.owner.payees.entries import Entry
from corral.owner.policy import ceilings, templates
from corral.owner.records import Agent
from corral.protocol.messages import DaemonInfo

ADA, BOB, CY = (Entry(name, "0x" + str(n) * 40) for n, name in enumerate(("Ada", "Bob", "Cy"), 1))


@pytest.fixture
async def pair(tmp_path):
    words, owners = new_words(), [Owner(tmp_path / name) for name in "ab"]
    for owner in owners:
        owner.keys.vault.create(words, "passphrase one", cheap=True, use_keyring=False)
        await owner.keys.unlock("passphrase one")
        info = DaemonInfo(version="", signer=ADA.address)
        owner.store.save_agent(Agent(id="aa", name="scout", daemon_key="aa", route="", info=info))
    yield owners
    for owner in owners:
        await owner.close()


def carry(source, target):
    roster.take(
        target, roster.unseal(roster.write(source).sealed, source.keys.owner.derive("roster"))
    )


def book(owner):
    return [entry for entry, signed in Book(owner).search() if signed]


async def test_both_computers_changes_stay_and_the_later_of_two_wins(pair):
    first, second = pair
    Book(first).write([], [ADA, BOB])
    templates.save(first, "Mine", templates.Template("Mine"))
    tags.retag(first, first.store.agents(), add="eu")
    carry(first, second)
    assert (book(second), second.agent("aa").tags) == ([ADA, BOB], ("eu",))
    assert templates.named(second, "mine")

    Book(first).write(["Ada"], [CY])
    ceilings.save(first, "ETH", ceilings.Ceiling.parse(first, "ETH", "3", "1d"))
    roster.write(first)  # an edition that the second never sees
    renamed = Entry("Cyril", CY.address)
    Book(second).write([], [renamed])
    templates.save(second, "Mine", None)
    tags.retag(second, second.store.agents(), remove="eu")
    carry(second, first)
    second.keys.lock()
    carry(first, second)
    for owner in pair:
        assert (book(owner), owner.agent("aa").tags) == ([BOB, renamed], ())
        assert (templates.own(owner), [*ceilings.everything(owner)]) == ({}, ["ETH"])


async def test_no_forged_row_travels_and_a_book_too_large_says_so(pair, monkeypatch):
    first, second = pair
    Book(first).write([], [ADA, BOB])
    Book(first)._database.run("UPDATE book SET address = ? WHERE key = 'bob'", CY.address)
    carry(first, second)
    assert [each.entry for each in Book(second).search()] == [ADA]

    monkeypatch.setattr(belongings, "MOST_PAYEES", 2)
    Book(first).write([], [CY])
    carry(first, second)
    assert (book(second), [each.key for each in alarms.standing(first)]) == (
        [ADA],
        ["book-unshared"],
    )
