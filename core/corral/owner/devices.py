"""The devices that the owner's words have certified: listing, revoking and keeping them current."""

import asyncio
from collections import Counter
from contextlib import suppress

from msgspec import Struct

from corral.keys.device import Certificate, read_certificate
from corral.ledgers.interface import Custody, Progress, quietly
from corral.model.changes import SetDevice
from corral.model.errors import CorralError
from corral.model.networks import LEZ
from corral.model.text import quoted
from corral.owner import device_book, nudge_book, roster, stamps, wallets
from corral.owner.audit.log import record
from corral.owner.context import Owner, finishing
from corral.owner.device_book import Device
from corral.owner.records import Agent
from corral.owner.signers import book as signer_book
from corral.owner.telling import Heard, tell
from corral.protocol.messages import ListDevices

AFTER_REVOKING = (
    "It keeps what it could read until now: requests, history, chat, addresses and payees, and "
    "your node URLs and relay logins, which you may want to change. If your 24 words were on it, "
    "revoking is not enough: move to new words."
)
_SHUT_OUT = -1


class Listed(Struct, frozen=True):
    certificate: Certificate
    this_one: bool
    heard: Heard | None = None  # of its revocation, if it is revoked
    ledgers: tuple[str, ...] = ()  # networks that are yet to list it, or to shut it out

    @property
    def state(self) -> str:
        return "revoked" if self.heard else "this one" if self.this_one else "active"

    @property
    def note(self) -> str:
        waiting = f"Queued on the ledger of {', '.join(self.ledgers)}." if self.ledgers else ""
        return f"{self.heard.summary if self.heard else ''} {waiting}".strip()


class _Chore(Struct, frozen=True):
    """A device's entry on a ledger. A factory keeps one list for each key that owns wallets."""

    device_id: str
    network: str
    factory: str
    holder: str  # the key that owns the wallets
    through: str  # an agent
    level: int  # `_SHUT_OUT`, or else it rises as the fleet doubles, and so do a freeze's fees

    @property
    def fact(self) -> str:
        return f"device_listed/{self.device_id}/{self.network}/{self.factory}/{self.holder}"


def _chores(owner: Owner, *, done_too: bool = False) -> list[_Chore]:
    held = [(wallet, agent.id) for agent in owner.store.agents() for wallet in agent.wallets]
    sizes, revoked = Counter(wallet.network for wallet, _ in held), device_book.revoked(owner)
    through = {(w.network, w.factory, w.view.owner if w.view else ""): key for w, key in held}
    chores = [
        _Chore(
            *(device_id, network, factory, holder, agent_id),
            _SHUT_OUT if device_id in revoked else sizes[network].bit_length(),
        )
        for device_id, device in device_book.read(owner).items()
        if device.recipient or device_id in revoked
        for (network, factory, holder), agent_id in through.items()
        if owner.network(network).ledger != LEZ
    ]
    return [
        each for each in chores if done_too or owner.store.fact(each.fact, int, 0) != each.level
    ]


async def _is_listed(custody: Custody, chore: _Chore, device: str) -> bool:
    if custody.network.ledger == "evm" and chore.holder:
        from corral.owner.signers.custody import SignerCustody

        assert isinstance(custody, SignerCustody)
        return await custody.lists(chore.factory, chore.holder, device)
    return await custody.knows_device(chore.factory, device)


async def _do(
    owner: Owner, chore: _Chore, progress: Progress, *, asked: bool, surely: bool = False
) -> str:
    """Gives what went wrong, if anything. With `surely`, no node's word spares a revocation.

    A stronger key is called on only if the owner has `asked`.
    """
    device, label = device_book.read(owner)[chore.device_id], owner.network(chore.network).label
    certificate, shut_out = device.certificate, chore.level == _SHUT_OUT
    try:
        custody = await owner.custody(chore.network, signing=True)
        addresses = certificate.evm_address, device.xahau_account
        signer = signer_book.at(owner, custody.network, chore.holder)
        if not shut_out:
            changes = await wallets.device_upkeep(owner, custody, chore.factory, addresses)
        elif surely or await _is_listed(custody, chore, certificate.evm_address):
            changes = [SetDevice(certificate.evm_address, False)]
        else:
            changes = []
        if changes and signer and not asked:
            raise CorralError("not_asked", f"{signer.name} has to sign: run `corral device sync`.")
        if changes:
            await wallets.change(owner, chore.through, chore.network, changes, progress)
        account = addresses[custody.network.ledger != "evm"]
        if not shut_out and not await custody.balance(account):
            raise CorralError("no_gas", "Your address has too little to give it for fees. Fund it.")
    except CorralError as error:
        can = "can still" if shut_out else "cannot yet"
        return f"{certificate.name} {can} freeze on {label}. {error.message}"
    owner.store.save_fact(chore.fact, chore.level)
    return ""


def _has_heard(agent: Agent, device_id: str) -> bool:
    return device_id in agent.info.revoked


def listed(owner: Owner) -> list[Listed]:
    """This device, then the others by age. From the store alone: `ask_around` adds to it."""
    ours = read_certificate(owner.keys.need_device().certificate)
    others = [each.certificate for key, each in device_book.read(owner).items() if key != ours.id]
    agents, revoked = owner.store.agents(), device_book.revoked(owner)
    chores = _chores(owner) if owner.keys.unlocked else []

    def row(device: Certificate) -> Listed:
        heard = Heard.among(agents, lambda agent: _has_heard(agent, device.id))
        ledgers = tuple(sorted({each.network for each in chores if each.device_id == device.id}))
        return Listed(device, device is ours, heard if device.id in revoked else None, ledgers)

    return [row(each) for each in (ours, *sorted(others, key=lambda each: each.issued))]


async def ask_around(owner: Owner) -> None:
    """Learn of every device that a reachable daemon has met."""
    met: set[bytes] = set()

    async def ask(agent: Agent) -> None:
        with suppress(CorralError):
            met.update(await (await owner.links.get(agent.id)).ask(ListDevices(), list[bytes]))

    await owner.links.visit(owner.store.agents(), 5)
    await asyncio.gather(*(ask(agent) for agent in owner.store.agents() if agent.link.up))
    await roster.collect(owner)
    for signed in met:
        with suppress(CorralError):  # a daemon can send anything
            device_book.learn(owner, [Device(signed)])


def find(owner: Owner, text: str) -> Certificate:
    """The other device with this name, or whose id starts so."""
    wanted = " ".join(text.split()).casefold()
    others = [each.certificate for each in listed(owner) if not each.this_one]
    found = [each for each in others if each.name.casefold() == wanted]
    found = found or [each for each in others if wanted and each.id.startswith(wanted)]
    if len(found) != 1:
        raise CorralError(
            "unknown_device",
            f"{quoted(text)} does not name one other device. `corral device list` shows their ids.",
        )
    return found[0]


@finishing
async def revoke(
    owner: Owner, device: Certificate, progress: Progress = quietly
) -> tuple[Heard, list[str]]:
    """Shut a device out of every daemon and ledger. Gives who has heard, and the ledgers' troubles.

    What cannot be done now stays queued.
    """
    owner.keys.need_owner()
    with owner.store.writing():
        if device.id not in device_book.revoked(owner):
            device_book.revoke(owner, device.id)
            record(owner, "device", f"Revoked the device “{device.name}”.", device=device.id)
    progress("Telling your agents")
    heard = await tell(owner, owner.store.agents(), lambda agent: _has_heard(agent, device.id))
    chores = [each for each in _chores(owner, done_too=True) if each.device_id == device.id]
    troubles = [await _do(owner, chore, progress, asked=True, surely=True) for chore in chores]
    await roster.publish(owner)
    return heard, [each for each in troubles if each]


async def share(owner: Owner) -> None:
    """Hear from the owner's other computers and, if unlocked, tell them."""
    await roster.collect(owner)
    others = device_book.read(owner).keys() - {owner.keys.need_device().id}
    if owner.keys.unlocked and (others or nudge_book.read(owner.store) or stamps.any_made(owner)):
        await roster.publish(owner)


@finishing
async def settle(
    owner: Owner, progress: Progress = quietly, *, top_up: bool = False, asked: bool = False
) -> list[str]:
    """List or shut out devices on each ledger that has yet to hear. Gives what went wrong.

    Spent fees are made good only with `top_up`: unasked, a stolen device could drain the owner.
    """
    chores = _chores(owner, done_too=top_up) if owner.keys.unlocked else []
    troubles = [await _do(owner, chore, progress, asked=asked or top_up) for chore in chores]
    return [each for each in troubles if each]


async def sync(
    owner: Owner, progress: Progress = quietly, *, top_up: bool = False, asked: bool = False
) -> list[str]:
    await share(owner)
    return await settle(owner, progress, top_up=top_up, asked=asked)
