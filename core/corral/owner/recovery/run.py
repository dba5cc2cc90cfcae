"""The steps of a recovery or a move. Each is journalled before it begins, and can be repeated."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from corral.hosts.build import this_build
from corral.hosts.interface import Host, Needs, Part
from corral.hosts.loader import Opener, Prompts
from corral.ledgers import life, loader
from corral.ledgers.interface import Progress, quietly
from corral.model.addresses import is_lez
from corral.model.changes import SetSigner
from corral.model.errors import CorralError
from corral.model.life import Life
from corral.model.networks import XAHAU
from corral.model.text import roughly
from corral.owner import checking, wallets
from corral.owner.audit import log
from corral.owner.connection import Connection
from corral.owner.context import Owner
from corral.owner.leases import records as lease_records
from corral.owner.leases import renting, runway
from corral.owner.memory import checkpoints
from corral.owner.memory import handover as memory_handover
from corral.owner.memory import restore as memory_restore
from corral.owner.memory.restore import Found
from corral.owner.recovery import records, sites
from corral.owner.recovery.further import FURTHER
from corral.owner.recovery.records import Kind, Run, Step
from corral.owner.xahau import accounts, remarks_recovery
from corral.protocol.memory import Release
from corral.protocol.recovery import Beat, CheckSigner, Pause, Resume, ReturnFloat, TxHash

LEDGER_PATIENCE = 900.0  # seconds for a daemon to see a transaction through
_ANSWER_PATIENCE = 15.0
_RIVAL_SECONDS = 120  # for which a new signer is left alone, while its laptop finishes
_COPIES = 3  # of an agent that goes on changing while it is moved


class Superseded(Exception):
    """There is one agent already. Its text follows the agent's name."""


_LOST = "was brought back from elsewhere first, so this recovery was dropped."


async def answers(owner: Owner, agent_id: str, now: Life) -> bool:
    """Whether the daemon that the wallet names is there."""
    if now.signer == owner.agent(agent_id).info.signer:
        with suppress(CorralError, TimeoutError):
            async with asyncio.timeout(_ANSWER_PATIENCE):
                connection = await owner.links.get(agent_id)
                await connection.call(CheckSigner(), owner.keys.need_owner())
                return not connection.info.held
    return False


async def check_pulse(owner: Owner, agent_id: str, now: Life, *, move: bool, force: bool) -> None:
    agent, ago = owner.agent(agent_id), roughly(now.silence)
    for wallet in agent.wallets:
        if wallet != agent.pulse_wallet and not is_lez(wallet.address):
            await (await owner.custody(wallet.network)).agreed_standing(wallet.address, [])
    if move:
        if not await answers(owner, agent_id, now):
            raise CorralError(
                "unreachable",
                f"{agent.name} does not answer, so it cannot be moved without loss. Wait for it, "
                "or bring it back from a checkpoint with `corral recover`.",
            )
    elif now.signer != agent.info.signer and now.silence < _RIVAL_SECONDS:
        raise CorralError(
            "recovering_elsewhere",
            f"{agent.name} has a new signer, last heard of {ago} ago: it is being brought back "
            "from elsewhere. Nothing was done. Look again in two minutes.",
        )
    elif not force and now.silence <= 2 * agent.rhythm.every:
        raise CorralError(
            "pulse_fresh",
            f"{agent.name} does not answer, but it beat {ago} ago and may be running. Nothing was "
            "done. Wait for two missed beats, or add --force if you know that it is gone.",
        )


class Runner:
    def __init__(
        self,
        owner: Owner,
        host: Host | None,
        run: Run,
        found: Found | None,
        progress: Progress,
        opener: Opener | None = None,
    ) -> None:
        self._owner, self._host, self._run, self._found = owner, host, run, found
        self._progress, self._id = progress, run.agent_id
        self._open = opener or (lambda at, python: renting.open_host(owner, at, Prompts(), python))
        self._moving = run.kind is Kind.MOVE
        self._copies = 0
        self.notes: list[str] = []

    def _save(self, **fields: Any) -> None:
        self._run = records.save(self._owner, replace(self._run, **fields))

    async def finish(self) -> Run:
        recall = remarks_recovery.Recall(self._owner, self._id)
        # A step may name an earlier one to go back to.
        work: dict[Step, Callable[[], Awaitable[Step | None]]] = {
            Step.PULSE: self._check_pulse,
            Step.FIND: self._find,
            Step.VERIFY: self._verify,
            Step.TOKEN: recall.find,
            Step.READ: recall.read,
            Step.REASSEMBLE: recall.reassemble,
            Step.DECRYPT: recall.decrypt,
            Step.SEAL: recall.verify,
            Step.HOST: self._provide,
            Step.INJECT: self._inject,
            Step.RESTORE: self._restore,
            Step.SIGNER: self._replace_signer,
            Step.FOLLOW: self._follow,
            Step.BOOT: self._boot,
            Step.BEAT: self._see_beat,
            Step.CLEAR: self._clear,
        }
        step: Step | None = self._run.step
        while step:
            self._save(step=step, trouble="")
            self._progress(step.label)
            began = time.monotonic()
            try:
                back = await work[step]()
            except CorralError as error:
                raise await self._stopped(error) from None
            took = self._run.seconds.get(step, 0) + time.monotonic() - began
            self._run = replace(self._run, seconds=self._run.seconds | {step: took})
            step = back or next(iter(self._run.left[1:]), None)
        await self._see_to_leases()
        done = "Moved it." if self._moving else "Recovered it."
        log.record(self._owner, "recovery", done, self._id, checkpoint=self._run.checkpoint)
        records.drop(self._owner, self._id)
        return self._run

    async def _see_to_leases(self) -> None:
        """The agent is alive whatever happens here. A move has cleared its old host already."""
        owner, old, new = self._owner, self._run.old.place, self._run.place
        self.notes += renting.reports(self._host)
        if old and not self._moving and lease_records.get(owner, old.slot):
            try:
                await runway.end(owner, old.slot, force=True)
                self.notes.append("Its old lease has ended.")
            except CorralError as error:
                self.notes.append(f"Its old lease is left. {error.message}")
        if new:
            self.notes += await runway.arrange(owner, new.slot)

    async def _stopped(self, error: CorralError) -> CorralError:
        after = "The run is saved: go on with `corral recover`, or drop it with `--abandon`."
        with suppress(CorralError):
            self._save(trouble=error.message)
            if Step.HOST in self._run.left[1:]:
                records.drop(self._owner, self._id)
                return error
            if self._moving and Step.SIGNER in self._run.left:
                await self._resume_old()
            if self._run.step is Step.HOST and self._leased() and error.code != "locked":
                assert self._host and self._run.place
                await self._host.remove(self._run.place.slot, ())
                records.drop(self._owner, self._id)
                after = "The agent is as it was, and no new lease is left."
        after += " Until then its new lease costs money." * self._leased()
        message = " ".join([error.message, *renting.reports(self._host), after])
        return CorralError(error.code, message, error.detail)

    def _leased(self) -> bool:
        return bool(self._run.place and lease_records.get(self._owner, self._run.place.slot))

    async def _resume_old(self) -> None:
        with suppress(CorralError):
            async with sites.visiting(self._owner, self._run.old) as old:
                await old.call(Resume(), self._owner.keys.need_owner())

    async def give_up(self) -> list[str]:
        """Undo what can be undone, and say what is left."""
        run, notes = self._run, []
        now = await sites.confirmed_life(self._owner, self._id)
        if run.new and now.signer == run.new.signer:
            await sites.switch(self._owner, self._id, run.new)
            notes.append("The wallet names its new daemon already, so that was left in place.")
        elif run.place:
            if self._moving:
                await self._resume_old()
            # One that was the signer for a while may have worked, and may hold coin for fees.
            served = run.new and now.has_revoked(run.new.signer)
            keep: list[Part] = ["workspace", "state"] if served else []
            try:
                assert self._host
                await self._host.remove(run.place.slot, keep, retrying=True)
            except CorralError as error:
                notes.append(f"{run.place.slot} is left on {run.place.host}. {error.message}")
        records.drop(self._owner, self._id)
        return notes

    async def _still_needed(self, now: Life) -> None:
        if now.epoch != self._run.epoch:
            raise Superseded(_LOST)
        if not self._moving:
            beating = now.silence <= 2 * self._owner.agent(self._id).rhythm.every
            if (beating and not self._run.force) or await answers(self._owner, self._id, now):
                raise Superseded("is alive after all, so nothing was changed.")

    async def _check_pulse(self) -> None:
        await self._still_needed(await sites.agreed_life(self._owner, self._id))

    async def _last_checkpoint(self) -> str:
        """Of an agent that is being moved."""
        async with sites.visiting(self._owner, self._run.old, sites.ARRIVAL) as old:
            await old.call(Pause(), self._owner.keys.need_owner(), timeout=LEDGER_PATIENCE)
        return (await checkpoints.backup(self._owner, self._id)).id

    async def _find(self) -> None:
        if self._moving:
            self._save(checkpoint=await self._last_checkpoint())
            self._found = None
        await self._checkpoint()

    async def _checkpoint(self) -> Found:
        if not self._found or self._found.id != self._run.checkpoint:
            self._found = await memory_restore.find(self._owner, self._id, self._run.checkpoint)
        return self._found

    async def _verify(self) -> None:
        memory_restore.manifest(self._owner, (await self._checkpoint()).checkpoint)

    async def _provide(self) -> None:
        assert self._host and self._run.place
        slot, needs = self._run.place.slot, Needs(await asyncio.to_thread(this_build))
        # Naming the signer needs these slow imports, and this computer has only to wait here.
        await asyncio.gather(self._host.provide(slot, needs, quietly), loader.load())
        code = await self._host.pairing_code(slot)
        place = lease_records.located(self._owner, self._run.place)
        self._save(new=await sites.meet(self._owner, code, place))

    async def _restore(self) -> None:
        owner, run = self._owner, self._run
        assert run.new
        if (await sites.agreed_life(owner, self._id)).epoch != run.epoch:
            raise Superseded(_LOST)
        checkpoint = (await self._checkpoint()).checkpoint
        async with sites.visiting(owner, run.new, sites.ARRIVAL) as new:
            agent = owner.agent(self._id)
            self.notes += await memory_handover.restore_into(
                owner, new, agent, checkpoint, run.epoch + 1
            )

    async def _inject(self) -> None:
        assert self._run.new
        async with sites.visiting(self._owner, self._run.new, sites.ARRIVAL) as new:
            await remarks_recovery.inject(self._owner, self._id, new, self._run.epoch + 1)

    async def _replace_signer(self) -> Step | None:
        owner, run = self._owner, self._run
        assert run.new
        now = await sites.confirmed_life(owner, self._id)
        if now.signer != run.new.signer:
            await self._still_needed(now)
            async with sites.visiting(owner, run.new, sites.ARRIVAL):
                pass  # the old signer goes only for a daemon that is there
            if self._moving and await self._last_checkpoint() != run.checkpoint:
                self._copies += 1
                if self._copies < _COPIES:
                    return Step.FIND
                raise CorralError(
                    "still_changing",
                    "The agent goes on changing although its harness is stopped. Stop whatever "
                    "else writes to its workspace or asks its daemon.",
                )
            await self._name(run.new.signer)
            # A receipt is one node's word, and from here on the old daemon is let go.
            if (await sites.confirmed_life(owner, self._id)).epoch == run.epoch:
                raise CorralError(
                    "not_named",
                    "A node said that the signer was replaced, but the wallet does not show it. "
                    "Check the network's nodes.",
                )
        await sites.switch(owner, self._id, run.new)
        return None

    async def _name(self, signer: str) -> None:
        owner, epoch = self._owner, self._run.epoch
        network = owner.network(sites.pulse_wallet(owner, self._id).network)
        try:
            change = SetSigner(signer, network.fee_float, epoch)
            if network.ledger == XAHAU and self._run.new:
                async with sites.visiting(owner, self._run.new, sites.ARRIVAL) as new:
                    change = await accounts.regular_key(new, change)
            await wallets.change(owner, self._id, network.name, [change])
        except CorralError:
            now = await sites.agreed_life(owner, self._id)
            if now.epoch == epoch:
                raise
            if now.signer != signer:
                raise Superseded(_LOST) from None

    async def _connection(self) -> Connection:
        assert self._run.new
        if self._owner.agent(self._id).daemon_key != self._run.new.daemon_key:
            raise Superseded(_LOST)
        async with sites.visiting(self._owner, self._run.new, sites.ARRIVAL):
            return await self._owner.links.get(self._id)

    async def _follow(self) -> None:
        assert self._run.new
        now = await sites.agreed_life(self._owner, self._id)
        if now.has_revoked(self._run.new.signer):
            raise Superseded(_LOST)
        await sites.switch(self._owner, self._id, self._run.new)
        await self._connection()
        for further in FURTHER:
            await further(self._owner, self._id)

    async def _boot(self) -> None:
        connection = await self._connection()
        await self._owner.links.reconcile(self._id, connection)
        await connection.call(Release(), self._owner.keys.need_owner())

    async def _see_beat(self) -> None:
        owner, connection = self._owner, await self._connection()
        wallet, signer = sites.pulse_wallet(owner, self._id), owner.agent(self._id).info.signer
        tx = await connection.ask(Beat(), TxHash, owner.keys.need_owner(), timeout=LEDGER_PATIENCE)
        network = owner.network(wallet.network)
        for _ in range(10):  # the owner's node may be behind the daemon's
            if await life.has_beaten(network, wallet.address, signer, tx):
                return await checking.refresh(owner, [owner.agent(self._id)])
            await asyncio.sleep(network.block_seconds)
        raise CorralError("no_beat", f"The new daemon runs, but {network.label} shows no beat.")

    async def _clear(self) -> None:
        """The move is done whatever happens here."""
        owner, old, returned = self._owner, self._run.old, set[str]()
        with suppress(CorralError):
            async with sites.visiting(owner, old) as connection:
                keys = owner.keys.need_owner()
                asked = connection.ask(ReturnFloat(), set[str], keys, timeout=LEDGER_PATIENCE)
                returned = await asked
                await connection.call(CheckSigner(), keys)
        if not old.place:
            self.notes.append("Its old daemon stops for good. Delete its folder when you like.")
            return
        emptied = returned >= {wallet.network for wallet in owner.agent(self._id).wallets}
        keep: list[Part] = ["workspace"] if emptied else ["workspace", "state"]
        leased = lease_records.get(owner, old.place.slot)
        try:
            async with self._open(old.place.host, old.place.python) as host:
                if kept_at := await host.remove(old.place.slot, keep):
                    self.notes.append(f"Its old files are kept in {kept_at} on {old.place.host}.")
            if leased:
                lost = " What its old signer held for fees went with the machine."
                self.notes.append(f"Its old lease has ended.{lost * (not emptied)}")
        except CorralError as error:
            self.notes.append(
                f"{old.place.slot} is left, stopped, on its old host. {error.message}"
            )
