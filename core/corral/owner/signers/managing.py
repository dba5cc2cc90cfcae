"""Adding a stronger key, and handing wallets to it and back."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from corral.keys.device import read_certificate
from corral.keys.hardware import asking
from corral.keys.typed import MAX_ACTIONS, Action, Typed
from corral.ledgers.evm import owning, safe
from corral.ledgers.interface import Progress, quietly
from corral.model.addresses import parse_address
from corral.model.changes import SetDevice
from corral.model.errors import CorralError
from corral.model.text import parse_name
from corral.owner import checking, device_book, devices
from corral.owner.audit.log import record
from corral.owner.context import Owner, finishing
from corral.owner.records import Agent, Wallet
from corral.owner.signers import book, collecting, directory
from corral.owner.signers.book import WORDS, Kind, SignatureNeeded, Signer, Signing
from corral.owner.signers.custody import SignerCustody, actions_of, opened
from corral.protocol.messages import Recheck


class Handed(Struct, frozen=True):
    agent: Agent
    network: str
    to: Signer | None
    waits: Signing | None = None

    @property
    def summary(self) -> str:
        its = f"The wallet of {self.agent.name} on {self.network}"
        if waits := self.waits:
            return f"{its} waits for {waits.signer.name} to sign {waits.id} ({waits.tally})."
        return f"{its} belongs to {self.to.name if self.to else 'your 24 words'}."


async def add(
    owner: Owner,
    kind: Kind,
    name: str = "",
    *,
    address: str = "",
    account: int = 0,
    network: str = "",
    progress: Progress = quietly,
) -> Signer:
    """It owns nothing yet. A hardware wallet gives its own address."""
    owner.keys.need_owner()
    name, chain_id = parse_name(name.strip() or book.KINDS[kind]), 0
    _need_free(owner, name)
    if kind == "trezor" or kind == "ledger":
        if not 0 <= account < 2**31:
            raise CorralError("bad_account", "The account is a number from 0 up. The first is 0.")
        progress(f"Confirm the address on your {book.KINDS[kind]}")
        address = await asking.address(kind, account)
    address = parse_address(address)
    if kind == "safe":
        custody = await opened(owner, network or owner.store.settings.network)
        await safe.quorum(custody.rpc, address)
        chain_id = custody.network.chain_id
    if address == owner.keys.vault.owner_address:
        raise CorralError(
            "not_stronger",
            "That is the address of your 24 words. A stronger key needs a seed of its own.",
        )
    signer = Signer(name, kind, address, account, chain_id)
    with owner.store.writing():
        _need_free(owner, name)
        if twin := next(filter(signer.same, book.signers(owner)), None):
            raise CorralError("signer_exists", f"You have added {address} already, as {twin.name}.")
        book.save_signers(owner, [*book.signers(owner), signer])
        record(owner, "signature", f"Added the key {name} ({book.KINDS[kind]}), {address}.")
    return signer


def _need_free(owner: Owner, name: str) -> None:
    if name.casefold() in (WORDS, *(each.name.casefold() for each in book.signers(owner))):
        raise CorralError("name_taken", f"You have a key called {name}. Choose another name.")


def evm_wallets(owner: Owner, agents: Sequence[Agent]) -> list[tuple[Agent, Wallet]]:
    every = ((agent, wallet) for agent in agents for wallet in agent.wallets)
    return [each for each in every if owner.network(each[1].network).ledger == "evm"]


def owned(owner: Owner, signer: Signer | None) -> list[tuple[Agent, Wallet]]:
    """As last read."""
    held = evm_wallets(owner, owner.store.agents())
    if signer:
        return [each for each in held if (by := book.of(owner, each[1])) and by.same(signer)]
    words = owner.keys.vault.owner_address
    return [each for each in held if each[1].view and each[1].view.owner == words]


def remove(owner: Owner, signer: Signer) -> None:
    owner.keys.need_owner()
    with owner.store.writing():
        if held := owned(owner, signer):
            raise CorralError(
                "signer_in_use",
                f"{signer.name} owns the wallet of {held[0][0].name}. Hand its wallets to another "
                "key, or back to your words, first.",
            )
        book.drop(owner, *(each.id for each in book.signings(owner) if each.signer.same(signer)))
        book.save_signers(owner, [each for each in book.signers(owner) if not each.same(signer)])
        record(owner, "signature", f"Removed the key {signer.name}, {signer.address}.")


async def _accepting(
    owner: Owner, custody: SignerCustody, factory: str, new_owner: str
) -> list[Action]:
    """Devices are listed by owner, so the new one lists them too, and the words as one of them."""
    words, ours = owner.keys.vault.owner_address, owner.keys.need_device()
    known = [read_certificate(ours.certificate)]
    known += [each.certificate for each in device_book.read(owner).values()]
    wanted = {words: True} if new_owner != words else {}
    wanted |= {each.evm_address: each.id not in device_book.revoked(owner) for each in known}
    changes = [
        SetDevice(address, allowed)
        for address, allowed in wanted.items()
        if await custody.lists(factory, new_owner, address) != allowed
    ]
    return [owning.ACCEPTING, *actions_of(changes)][:MAX_ACTIONS]


async def _need_stronger(owner: Owner, custody: SignerCustody, to: Signer) -> None:
    if not to.serves(custody.network):
        raise CorralError(
            "other_network",
            f"{to.name} is a Safe on another network than {custody.network.label}. Nothing was "
            "changed.",
        )
    by = await collecting.quorum(custody.rpc, to)
    if by.threshold == 1 and owner.keys.vault.owner_address in by.members:
        raise CorralError(
            "not_stronger",
            f"Your 24 words alone can sign for {to.name}, so nothing was changed. Raise the "
            "Safe's threshold first.",
        )


@finishing
async def hand_over(
    owner: Owner, agent_id: str, network: str, to: Signer | None, progress: Progress = quietly
) -> Handed:
    """`to` None is the words. Repeating it goes on from wherever it stopped."""
    keys, wallet = owner.keys.need_owner(), owner.wallet(agent_id, network)
    custody, new_owner = await opened(owner, network), to.address if to else keys.evm.address
    title = await owning.title(custody.rpc, wallet.address)
    handed = Handed(owner.agent(agent_id), wallet.network, to)

    async def signed(by: Signer | None, actions: list[Action], nonce: int) -> tuple[Typed, bytes]:
        typed = custody.batch(by, wallet.address, title, actions, nonce)
        if not by:
            return typed, b""
        context = {"agent_id": agent_id, "handing_to": new_owner}
        signing, signature = await custody.signature(by, typed, title.now, progress, **context)
        return signing.typed, signature

    if title.view.owner != new_owner:
        present = await custody.holder(keys, title.view.owner)
        if to:
            await _need_stronger(owner, custody, to)
        try:
            # The new owner signs first: a key that cannot sign changes nothing.
            accepting = await _accepting(owner, custody, wallet.factory, new_owner)
            batches = [await signed(to, accepting, title.accepting_nonce(new_owner))]
            if title.proposed != new_owner:
                proposing = [owning.proposing(new_owner)]
                batches.insert(0, await signed(present, proposing, title.view.nonce))
        except SignatureNeeded as needed:
            return replace(handed, waits=needed.signing)
        await directory.write(owner, wallet.network, wallet.factory)  # or the words would lose it
        for typed, signature in batches:
            await custody.relay(keys, typed, signature, progress)
        record(owner, "wallet", handed.summary, agent_id, owner_address=new_owner)
    with suppress(CorralError):  # it is done, whether or not these answer
        await checking.current_view(owner, agent_id, wallet.network)
        if owner.agent(agent_id).link.up:
            await (await owner.links.get(agent_id)).call(Recheck(), timeout=2)
    return handed


@finishing
async def hand(
    owner: Owner,
    to: Signer | None,
    agent: Agent | None,
    network: str = "",
    progress: Progress = quietly,
) -> list[Handed]:
    """Without an agent: every EVM wallet that `to` can own, and new ones from now on."""
    owner.keys.need_owner()
    held = evm_wallets(owner, [agent] if agent else owner.store.agents())
    if network:
        name = (await opened(owner, network)).network.name
        held = [each for each in held if each[1].network == name]
    elif to:
        held = [each for each in held if to.serves(owner.network(each[1].network))]
    if agent and not held:
        raise CorralError(
            "no_wallet",
            f"{agent.name} has no EVM wallet that this key can own. Xahau treasuries and LEZ "
            "accounts stay with your 24 words, and a Safe owns only on its own network.",
        )
    progress("Asking which devices there are")
    await devices.ask_around(owner)
    results = [await hand_over(owner, a.id, wallet.network, to, progress) for a, wallet in held]
    if not agent and not network:
        book.choose_for_new(owner, to)
        record(owner, "signature", f"New EVM wallets go to {to.name if to else 'the words'}.")
        for name, factory in {(wallet.network, wallet.factory) for _, wallet in held}:
            await directory.write(owner, name, factory)
    return results


def after_handing(to: Signer | None, results: Sequence[Handed], *, everything: bool) -> str:
    lines = [each.summary for each in results]
    if everything:
        where = " on its network" if to and to.chain_id else ""
        lines.append(f"New EVM wallets{where} will belong to {to.name if to else 'your 24 words'}.")
    return "\n".join([*lines, book.WORDS_STILL_HOLD] if to else lines)


def stakes(to: Signer | None) -> str:
    """To be read before a handover."""
    voids = "Approvals that are not paid yet become void."
    if not to:
        return f"Your 24 words alone can then approve, loosen limits and withdraw. {voids}"
    return (
        f"Only {to.name} can then approve, loosen limits, unfreeze, recover and withdraw. If it is "
        f"lost, your 24 words cannot get the money back. {voids} {book.WORDS_STILL_HOLD}"
    )
