"""Starting a move to new words, and carrying it on from wherever it stopped.

The vault takes the new words first, with the old ones sealed under them. Every run then goes
through all the steps, each of which does what its ledger or daemon still lacks. One that fails
holds up no other.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from corral.keys import lineage
from corral.keys.lineage import Former, Lineage
from corral.keys.owner import OwnerKeys
from corral.keys.words import parse_words
from corral.ledgers import loader
from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.model.networks import LEZ, XAHAU, Network
from corral.model.text import plural, quoted
from corral.owner import checking, fleet
from corral.owner.audit.log import record
from corral.owner.context import Owner
from corral.owner.deploy.records import exclusively
from corral.owner.mail import handover
from corral.owner.mail import moving as mail_moving
from corral.owner.mail import records as mail_records
from corral.owner.memory import fleet_record as stores_record
from corral.owner.rekey import daemons, evm, finding, leftovers, local, records, xahau
from corral.owner.rekey.records import Leftover, Move
from corral.owner.signers import book as signers
from corral.owner.xahau import clusters

_LAST = "finish"
_ROOM_FOR_COUNTS = 256


class Step(NamedTuple):
    key: str
    label: str
    work: Callable[[Progress], Awaitable[None]]


class Standing(Struct, frozen=True):
    key: str
    label: str
    state: str  # done, failed, skipped or waiting
    trouble: str = ""


class Report(Struct, frozen=True):
    summary: str
    finished: bool
    old: str
    new: str
    steps: tuple[Standing, ...]
    leftovers: tuple[Leftover, ...]


class Plan(Struct, frozen=True):
    summary: str
    networks: tuple[str, ...]
    leftovers: tuple[Leftover, ...]


def _networks(owner: Owner, also: Sequence[str]) -> tuple[str, ...]:
    store, book = owner.store, mail_records.book(owner)
    names = [wallet.network for agent in store.agents() for wallet in agent.wallets]
    names += [cluster.network for cluster in clusters.listed(owner)]
    names += store.fact("registries", dict[str, str], {})
    names += [each.name for each in handover.fee_networks(book.setup.settings)] if book else []
    names = [name for name in names if name in store.networks()] + list(also)
    networks = map(owner.network, names or [store.settings.network])
    return tuple(dict.fromkeys(each.name for each in networks if each.ledger != LEZ))


def plan(owner: Owner, also: Sequence[str] = ()) -> Plan:
    """`also` are networks without an agent where the words hold something. Nothing changes."""
    keys = owner.keys.need_owner()
    if records.unfinished(owner):
        raise CorralError("moving_words", f"A move to new words is under way. {records.RESUME}")
    networks = _networks(owner, also)
    summary = (
        f"Everything that your 24 words control for {plural(len(owner.store.agents()), 'agent')} "
        "passes to new words: wallets, accounts, names and daemons. Wallets keep their addresses, "
        "and agents keep running. Approvals that are signed and not yet paid become void. Your "
        "address pays the fees. It cannot be undone."
    )
    return Plan(summary, networks, leftovers.listed(owner, networks, keys.evm.address))


async def begin(owner: Owner, agreed: Plan, words: str, passphrase: str | None) -> None:
    """Put both sets of keys on disk. Nothing is sent: `resume` does the rest."""
    await loader.load()
    with exclusively(owner, "your move to new words"):
        old, new = owner.keys.need_owner(), OwnerKeys(parse_words(words))
        await asyncio.to_thread(owner.keys.vault.unlock, passphrase)
        if old.evm.address != owner.keys.vault.owner_address:
            raise CorralError("locked", "Your words have just changed. Unlock Corral again.")
        if new.words in (each.words for each in (old, *old.former)):
            raise CorralError("same_words", "You have used those words. Nothing was changed.")
        for name in agreed.networks if not old.former else ():  # restored, and not looked for yet
            if not any(agent.wallet(name) for agent in owner.store.agents()):
                with suppress(CorralError):
                    await finding.learn(owner, owner.network(name))
        plan(owner)
        former = Former(old.words, time.time(), leftovers.kept(owner))
        formers = Lineage((*old.lineage.formers, former), moving=True)
        if len(lineage.seal(new, formers)) > lineage.ROOM - _ROOM_FOR_COUNTS:
            raise CorralError(
                "record_too_long",
                "The ledger has no room for so many former words and leases. Nothing was changed. "
                "Withdraw, and start a fleet under new words.",
            )
        lineage.save(owner.home, new, formers)
        move = Move(
            old=old.evm.address,
            new=new.evm.address,
            certificate=finding.certificate_by(new, owner.keys.need_device().certificate),
            networks=agreed.networks,
            leftovers=agreed.leftovers,
        )
        records.save(owner, move)
        owner.keys.changing = True
        try:
            await asyncio.to_thread(owner.keys.vault.move, new, passphrase)
            owner.store.touch(records.FACT)
            await owner.keys.unlock(passphrase)
        finally:
            owner.keys.changing = False
        local.reseal(owner)
        record(owner, "rekey", f"Began to move from {move.old} to new words, {move.new}.")
        records.sound(owner)
        lineage.path(owner.home, old).unlink(missing_ok=True)
    await asyncio.gather(*(owner.links.hang_up(agent.id) for agent in owner.store.agents()))


def _steps(owner: Owner, move: Move) -> list[Step]:
    known = owner.store.networks()
    networks = [known[name] for name in move.networks if name in known]
    on_xahau = [each for each in networks if each.ledger == XAHAU]

    def each(
        kind: str,
        label: str,
        work: Callable[[Owner, Network, Progress], Awaitable[None]],
        among: list[Network],
    ) -> list[Step]:
        return [
            Step(f"{kind}/{n.name}", f"{label} {n.label}", partial(work, owner, n)) for n in among
        ]

    on_evm = [network for network in networks if network not in on_xahau]
    led = [n for n in on_evm if any(key.serves(n) for key in signers.signers(owner))]
    mail = Step("mail", "Move the names, mail keys and biomes", partial(mail_moving.move, owner))
    return [
        *each("wallets", "Move the wallets on", evm.move, on_evm),
        *each("wallets", "Move the accounts on", xahau.move, on_xahau),
        Step("records", "Seal your records and stores anew", partial(_records, owner)),
        *each("keys", "Have your stronger keys list the new words on", evm.tell_stronger_keys, led),
        Step("signers", "Check who signs for each wallet", partial(daemons.check_signers, owner)),
        Step("daemons", "Tell every daemon", partial(daemons.tell, owner)),
        *each("memory", "Seal the agents' memory anew on", xahau.reseal_memory, on_xahau),
        *[mail] * bool(mail_records.book(owner)),
        *each("sweep", "Empty the old address on", evm.sweep, on_evm),
        Step(_LAST, "Record that it is done", partial(_finish, owner, networks)),
    ]


async def _records(owner: Owner, progress: Progress) -> None:
    local.reseal(owner)
    move = records.need(owner)
    for network in move.networks if move.restored else ():  # they could not be found until moved
        await fleet.discover(owner, network)
    await stores_record.reconcile(owner, progress)


async def _finish(owner: Owner, networks: list[Network], progress: Progress) -> None:
    keys, move = owner.keys.need_owner(), records.need(owner)
    final = replace(keys.lineage, moving=False)
    for network in networks:
        try:
            ledger = xahau if network.ledger == XAHAU else evm
            await ledger.record_lineage(owner, network, final)
        except CorralError:
            if records.network_step(network.name) not in move.skipped:
                raise
    local.reseal(owner)
    lineage.save(owner.home, keys, final)
    if not move.finished:
        with owner.store.writing():
            records.update(owner, finished=True)
            record(owner, "rekey", f"Finished the move to new words, {move.new}.")


def report(owner: Owner) -> Report:
    """As of the last run. It needs no unlocking."""
    move = records.need(owner)

    def standing(step: Step) -> Standing:
        trouble = move.troubles.get(step.key, "")
        if not trouble:
            return Standing(step.key, step.label, "done" if step.key in move.done else "waiting")
        state = "skipped" if step.key in move.skipped else "failed"
        return Standing(step.key, step.label, state, trouble)

    steps = tuple(map(standing, _steps(owner, move)))
    given_up = [
        Leftover(
            f"You gave up “{each.label}”: {each.trouble}", "`corral rekey resume` tries again."
        )
        for each in steps
        if each.state == "skipped"
    ]
    summary = f"{records.UNFINISHED} {records.RESUME}"
    if move.finished:
        summary = (
            f"Your address is now {move.new}. Apart from what is listed here, the old words "
            "control nothing. From now on you need only the new ones."
        )
    return Report(summary, move.finished, move.old, move.new, steps, (*given_up, *move.leftovers))


def give_up(owner: Owner, key: str) -> None:
    """Let the move finish without a step that keeps failing. What it was for stays exposed."""
    owner.keys.need_owner()
    move, key = records.need(owner), key.strip().lower()
    if key not in move.troubles or key == _LAST:
        raise CorralError(
            "unknown_step",
            f"{quoted(key)} is no step that has failed and can be left out. "
            "`corral rekey status` names them.",
        )
    with owner.store.writing():
        records.update(owner, skipped=tuple(dict.fromkeys((*move.skipped, key))))
        record(owner, "rekey", f"Gave up the step {key} of the move. {move.troubles[key]}")


async def resume(
    owner: Owner, progress: Progress = quietly, at_step: Callable[[Step], None] | None = None
) -> Report:
    """It may be cut off at any point."""
    keys, move = owner.keys.need_owner(), records.need(owner)
    if not keys.former or keys.evm.address != move.new:
        raise CorralError(
            "no_former_words",
            "Corral does not have your former words at hand. Unlock it again, or run `corral "
            "discover` to fetch them from the ledger.",
        )
    owner.keys.need_device().certificate = move.certificate
    await loader.load()
    with exclusively(owner, "your move to new words"):
        records.sound(owner)
        tried: set[str] = set()
        # A step can bring another to light, as when mail is found in the fleet record.
        while step := next((s for s in _steps(owner, move) if s.key not in tried), None):
            tried.add(step.key)
            now = records.need(owner)
            if step.key != _LAST or now.troubles.keys() <= {*now.skipped, _LAST}:
                if at_step:
                    at_step(step)
                await _attempt(owner, step, progress)
        records.sound(owner)
    with suppress(CorralError):  # so that void approvals show as such
        for agent in owner.store.agents():
            await checking.confirm(owner, agent)
    return report(owner)


async def _attempt(owner: Owner, step: Step, progress: Progress) -> None:
    trouble = {}
    try:
        await step.work(progress)
    except CorralError as error:
        if error.code == "locked":
            raise
        trouble[step.key] = error.message
    move = records.need(owner)
    records.update(
        owner,
        done=move.done if trouble else tuple(dict.fromkeys((*move.done, step.key))),
        troubles={key: text for key, text in move.troubles.items() if key != step.key} | trouble,
    )
