"""An agent's allow-list: whom its wallet pays without asking. The ledger holds and enforces it."""

from collections.abc import Sequence

from msgspec import Struct

from corral.ledgers.interface import Progress, quietly
from corral.ledgers.payees import PAYEES_AT_ONCE, PayeeCustody
from corral.model.changes import MAX_PAYEES, Change, SetAllowList, SetPayee
from corral.model.errors import CorralError
from corral.model.text import plural
from corral.owner import checking, freezing, wallets
from corral.owner.audit import wallet_changes
from corral.owner.card_alerts import look_alikes
from corral.owner.context import Owner, finishing
from corral.owner.payees.book import Book

EFFECT = (
    "While it is on, a payment to anyone else waits for you, however small, and web charges "
    "(x402) are refused."
)


class AllowList(Struct, frozen=True):
    agent_id: str
    network: str
    on: bool
    payees: list[tuple[SetPayee, str]]  # each with its name in the book, if it has one

    @property
    def summary(self) -> str:
        count = plural(len(self.payees), "listed payee")
        if not self.on:
            return f"The allow-list is off, with {count}. It pays anyone within its limits."
        if not self.payees:
            return "The allow-list is on and empty, so every payment waits for you."
        return f"The allow-list is on. It pays only its {count} without asking."


async def _custody(owner: Owner, network: str, *, signing: bool = False) -> PayeeCustody:
    custody = await owner.custody(network, signing=signing)
    if not isinstance(custody, PayeeCustody):
        raise CorralError(
            "no_allow_list",
            f"No ledger could enforce an allow-list on {owner.network(network).label}. To be asked "
            "about every payment, set its limits to zero.",
        )
    return custody


async def read(owner: Owner, agent_id: str, network: str | None = None) -> AllowList:
    wallet = owner.wallet(agent_id, network)
    listed = await (await _custody(owner, wallet.network)).listed(wallet.address)
    view, book = await checking.current_view(owner, agent_id, wallet.network), Book(owner)
    payees = [(each, book.name_at(each.address, each.tag)) for each in listed]
    payees.sort(key=lambda pair: (not pair[1], pair[1].casefold(), str(pair[0])))
    return AllowList(agent_id, wallet.network, view.allow_list, payees)


def _typed(
    owner: Owner, current: AllowList, texts: Sequence[str], tag: int | None
) -> list[SetPayee]:
    wallet = owner.wallet(current.agent_id, current.network)
    return list(dict.fromkeys(SetPayee(*wallets.payee(owner, wallet, t, tag)) for t in texts))


def plan_adding(
    owner: Owner, current: AllowList, texts: Sequence[str], tag: int | None = None
) -> list[SetPayee]:
    """From names and addresses, those that are not listed yet."""
    listed = {payee for payee, _ in current.payees}
    new = [each for each in _typed(owner, current, texts, tag) if each not in listed]
    if len(listed) + len(new) > MAX_PAYEES:
        raise CorralError(
            "list_full", f"An allow-list holds {MAX_PAYEES} payees. Nothing was added; remove some."
        )
    return new


def named(owner: Owner, payees: Sequence[SetPayee]) -> str:
    book = Book(owner)
    return ", ".join(
        f"{name} at {each}" if (name := book.name_at(each.address, each.tag)) else str(each)
        for each in payees
    )


def warnings(owner: Owner, payees: Sequence[SetPayee]) -> list[str]:
    """To be acknowledged before these are added."""
    alerts = (alert for each in payees for alert in look_alikes(owner, each.address, each.address))
    return [f"{alert.text} That one is {alert.compare}." for alert in alerts]


def plan_dropping(
    owner: Owner, current: AllowList, texts: Sequence[str], tag: int | None = None
) -> list[SetPayee]:
    listed, dropped = {payee for payee, _ in current.payees}, _typed(owner, current, texts, tag)
    if stranger := next((each for each in dropped if each not in listed), None):
        raise CorralError(
            "not_listed",
            f"{stranger} is not on the list, so nothing was changed. `corral allow show` lists it.",
        )
    return dropped


@finishing
async def loosen(
    owner: Owner,
    current: AllowList,
    added: Sequence[SetPayee] = (),
    *,
    off: bool = False,
    progress: Progress = quietly,
) -> AllowList:
    """Takes the owner's key."""
    owner.keys.need_owner()
    changes: list[Change] = [*added, *[SetAllowList(False)] * off]
    for start in range(0, len(changes), PAYEES_AT_ONCE):
        part = changes[start : start + PAYEES_AT_ONCE]
        await wallets.change(owner, current.agent_id, current.network, part, progress)
    return await read(owner, current.agent_id, current.network)


@finishing
async def tighten(
    owner: Owner,
    current: AllowList,
    dropped: Sequence[SetPayee] = (),
    *,
    on: bool = False,
    progress: Progress = quietly,
) -> AllowList:
    """This device's key is enough, and no daemon is needed."""
    custody = await _custody(owner, current.network, signing=True)
    network, wallet = (
        owner.network(current.network),
        owner.wallet(current.agent_id, current.network),
    )

    async def restrict(part: Sequence[SetPayee]) -> None:
        await freezing.with_any_key(
            owner, lambda keys: custody.restrict(keys, wallet.address, part, on=on)
        )
        changes: list[Change] = [SetPayee(each.address, each.tag, False) for each in part]
        changes += [SetAllowList(True)] * on
        wallet_changes.done(owner, current.agent_id, network, changes, by="device")

    progress(f"Waiting for {network.label} to confirm")
    for start in range(0, len(dropped) or 1, PAYEES_AT_ONCE):
        await restrict(dropped[start : start + PAYEES_AT_ONCE])
    return await read(owner, current.agent_id, current.network)
