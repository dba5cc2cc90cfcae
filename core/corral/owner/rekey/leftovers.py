"""What a move cannot take from the old words, and which derived keys therefore stay as they are."""

from collections.abc import Iterator, Sequence

from msgspec import json

from corral.hosts.evernode.journal import Journal
from corral.keys.lineage import mark
from corral.model.addresses import is_lez
from corral.model.text import visible
from corral.owner.bulk import orders
from corral.owner.context import Owner
from corral.owner.leases import records as leases
from corral.owner.leases import tenant
from corral.owner.mail import records as mail
from corral.owner.memory import book as stores
from corral.owner.records import Agent
from corral.owner.rekey.records import Leftover
from corral.owner.xahau import clusters


def _on_lez(owner: Owner) -> list[Agent]:
    return [a for a in owner.store.agents() if any(is_lez(w.address) for w in a.wallets)]


def _on_evernode(owner: Owner) -> list[leases.Tenancy]:
    return [each for each in leases.everything(owner).values() if each.landlord.name == "evernode"]


def kept(owner: Owner) -> tuple[bytes, ...]:
    marks = [mark("lez", agent.id) for agent in _on_lez(owner)]
    marks += [mark("arweave")] * any(entry.permanent for entry in stores.entries(owner.store))
    for tenancy in _on_evernode(owner):
        journal = json.decode(tenancy.journal or b"null", type=Journal | None)
        lease = journal.attempt.lease if journal and journal.attempt else tenancy.lease_id
        marks += [mark("evernode", purpose, lease) for purpose in ("owner", "reply")]
    return tuple(marks)


def _some(names: Sequence[str]) -> str:
    return visible(", ".join(names[:8])) + f" and {len(names) - 8} more" * (len(names) > 8)


def listed(owner: Owner, networks: Sequence[str], address: str) -> tuple[Leftover, ...]:
    """Worst first. `address` is that of the old words."""
    return (*_held(owner, address), *_exposed(owner), *_always(owner, networks, address))


def _held(owner: Owner, address: str) -> Iterator[Leftover]:
    agents = owner.store.agents()
    if names := [agent.name for agent in _on_lez(owner)]:
        yield Leftover(
            f"The old words keep the keys to the LEZ account of {_some(names)}.",
            "Withdraw all that it holds, and pay nothing more into it.",
        )
    if names := [tenancy.name for tenancy in _on_evernode(owner)]:
        yield Leftover(
            f"The old words can replace the program on the Evernode lease of {_some(names)}.",
            "Take the agent to a new lease with `corral move`.",
        )
    if any(entry.permanent for entry in stores.in_use(owner.store)):
        yield Leftover(
            "Your Arweave credit stays with the old words, though they open no new checkpoint.",
            "Keep no more credit there than you can lose.",
        )
    if names := [cluster.name for cluster in clusters.listed(owner)]:
        yield Leftover(
            f"If you founded {_some(names)}, the old words can take what is left on the cluster's "
            "account once it closes. They cannot touch its escrow or the stakes.",
            "Claim as soon as it has closed.",
        )
    starters = {agent.name: agent.starter for agent in agents if agent.starter}
    if names := [name for name, s in starters.items() if s.bounty and s.bounty_to == address]:
        yield Leftover(
            f"The starter of {_some(names)} would pay its bounty to your old address.",
            "Run `corral starter arm` with `--bounty-to` and the new one.",
        )
    names = [name for name, starter in starters.items() if starter.enclave]
    names += [t.name for t in leases.everything(owner).values() if t.landlord.name == "akash"]
    if names:
        yield Leftover(
            f"The container or enclave of {_some(names)} was launched with the old words' public "
            "key, and would answer to them if it lost its disk.",
            "Launch a new one.",
        )


def _exposed(owner: Owner) -> Iterator[Leftover]:
    names = [entry.name for entry in stores.in_use(owner.store) if entry.sealed]
    book = mail.book(owner)
    if names := names + ["mail"] * bool(book and book.setup.credentials):
        yield Leftover(
            f"The old words can read the logins of your stores ({_some(names)}) on the ledger.",
            "Change them at the provider, then give Corral the new ones.",
        )
    if names := [name for name, saved in tenant.saved(owner).items() if saved.key]:
        yield Leftover(
            f"Older copies of Corral's data have your key for {_some(names)} under the old words.",
            "Change that key if such a copy may have got out.",
        )
    if any(not each.failed for each in orders.everything(owner)):
        yield Leftover("Orders that are still queued for agents lapse.", "Give them again.")
    if book:
        yield Leftover(
            "Other people have pinned your old mail keys, and their biomes keep their room keys.",
            "Ask them to accept the new keys of your names.",
        )


def _always(owner: Owner, networks: Sequence[str], address: str) -> Iterator[Leftover]:
    labels = [owner.network(name).label for name in networks]
    yield Leftover(
        "The old words still open the checkpoints, exports, ledger memory and mail made so far.",
        "Change the API keys and other secrets that your agents keep.",
    )
    yield Leftover(
        "Whatever someone has already set with the old words stays set.",
        "Look over each agent's limits, payees, skills and harness, and each biome's members.",
    )
    yield Leftover(
        f"Only the coins and tokens that Corral lists on {_some(labels)} are taken from {address}.",
        "Move anything else yourself, and have nobody pay that address again.",
    )
    yield Leftover(
        "Your other computers are shut out.", "Add each again, or restore the new words on it."
    )
