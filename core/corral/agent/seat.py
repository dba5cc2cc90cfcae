"""Running a cluster's contract for as long as the agent has a seat there.

A cluster that names no contract runs Corral's, on the node of the agent's Evernode instance. One
that names a hash runs the workspace's program with that hash, as the harness's user.
"""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from corral.agent.bidding import look
from corral.hotpocket.site import Site, Vote
from corral.model.clusters import NO_CONTRACT, Member, Reading, Run
from corral.model.errors import CorralError
from corral.protocol.seat import OwnNode
from corral.tasks import Tasks, imported, nap

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.hotpocket.health import Probe

_FOLLOWED, _LENT = "cluster_seats/1", "cluster_node_lent/1"
_LAG = 600  # seconds for which a ledger's node may not show a new member
_HALTED = 60  # seconds without a round
_RETRY = 10
_LOOK_LEDGERS, _QUICKEST, _SLOWEST = 3, 0.5, 10
_START = (
    'echo "$1  contracts/$1" | sha256sum -c --status && test -x "contracts/$1" && echo '
    '&& exec "contracts/$1" </dev/null >"contracts/$1.log" 2>&1'
)
Where = tuple[str, str]  # a network and a cluster's address


class _Followed(Struct, frozen=True):
    where: Where
    since: float


class Seat:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._tasks = Tasks()
        self._wake = asyncio.Event()
        self._runs: dict[Where, Run] = {}
        self._programs: dict[Where, asyncio.Task[None]] = {}
        self._probe: Probe | None = None
        path = os.environ.get("CORRAL_NODE")
        self._site = Site.at(Path(path)) if path else None

    def start(self) -> None:
        self._tasks.persist(self._follow)

    async def close(self) -> None:
        await self._tasks.close()
        if self._probe:
            await self._probe.close()

    @property
    def site(self) -> Site:
        if not self._site:
            raise CorralError("no_node", "This agent is not on an Evernode instance.")
        return self._site

    def run(self, network: str, cluster: str) -> Run:
        return self._runs.get((network, cluster), Run.NONE)

    def joined(self, network: str, cluster: str) -> None:
        others = [each for each in self._followed() if each.where != (network, cluster)]
        own = _Followed((network, cluster), time.time())
        self._daemon.journal.save_fact(_FOLLOWED, [*others, own])
        self._wake.set()

    def lend(self, network: str, cluster: str) -> OwnNode:
        """A cluster's majority decides what its nodes run, so this is the owner's to allow."""
        lease, last = self.site.lease, self.site.last_round()
        lent = self._daemon.journal.fact(_LENT, list[str], [])
        if lent != [network, cluster] and (
            last.seats.keys() - {lease.node}
            or (lent and self.run(lent[0], lent[1]) in (Run.STARTING, Run.RUNNING))
        ):
            raise CorralError("node_bound", "Its node serves another cluster.")
        self._daemon.journal.save_fact(_LENT, [network, cluster])
        self._wake.set()
        return OwnNode(lease.node, lease.endpoint)

    def _followed(self) -> list[_Followed]:
        return self._daemon.journal.fact(_FOLLOWED, list[_Followed], [])

    async def _follow(self) -> None:
        while True:
            pause = float(_SLOWEST)
            for each in self._followed():
                # While the ledger cannot be read, what runs goes on running.
                with suppress(CorralError):
                    identity, reading = await look(self._daemon, each.where[1], each.where[0])
                    pause = min(pause, _LOOK_LEDGERS * identity.network.block_seconds)
                    if not await self._tend(each, reading, reading.member(identity.address)):
                        left = [other for other in self._followed() if other != each]
                        self._daemon.journal.save_fact(_FOLLOWED, left)
            await nap(self._wake, max(pause, _QUICKEST) if self._followed() else None)

    async def _tend(self, followed: _Followed, reading: Reading, own: Member | None) -> bool:
        """Says whether there is more to follow."""
        where, ended = followed.where, reading.phase.ended
        seated = bool(own and own.seated and reading.genuine and not ended)
        lasting = not ended and (bool(own) or time.time() < followed.since + _LAG)
        if reading.terms.contract != NO_CONTRACT:
            await self._tend_program(where, reading.terms.contract, seated)
            return lasting
        if not self._site or (own and own.node_key != self._site.lease.node):
            return False  # the harness runs that node
        if self._daemon.journal.fact(_LENT, list[str], []) != list(where):
            self._runs[where] = Run.NOT_LENT if seated else Run.STOPPED
            return lasting
        return await self._tend_node(where, reading, seated) or lasting

    async def _tend_node(self, where: Where, reading: Reading, seated: bool) -> bool:
        """Says whether the node still has a UNL to hand on."""
        await imported("corral.hotpocket.voting")
        from corral.hotpocket import voting
        from corral.hotpocket.health import Probe

        site, lease, vote = self.site, self.site.lease, Vote()
        self._probe = self._probe or Probe(local=lease.endpoint.startswith("127.0.0.1:"))
        if reading.genuine and not reading.phase.ended:
            others = await voting.survey(self._probe, reading, lease.node)
            vote = voting.vote(reading, lease, site.last_round(), others)
        await asyncio.to_thread(site.vote, vote)
        last = site.last_round()
        if not seated:
            self._runs[where] = Run.STOPPED
        elif last.cluster != reading.address or lease.node not in last.seats:
            self._runs[where] = Run.STARTING
        else:
            self._runs[where] = Run.HALTED if time.time() > last.time + _HALTED else Run.RUNNING
        return vote.roster is not None

    async def _tend_program(self, where: Where, digest: str, seated: bool) -> None:
        if not seated:
            if task := self._programs.pop(where, None):
                task.cancel()
                await asyncio.wait([task])
            self._runs[where] = Run.STOPPED
        elif not self._daemon.supervisor.allowed:
            self._runs[where] = Run.NOT_ISOLATED
        elif where not in self._programs:
            self._runs[where] = Run.STARTING
            self._programs[where] = self._tasks.persist(lambda: self._keep(where, digest))

    async def _keep(self, where: Where, digest: str) -> None:
        command = ["sh", "-c", _START, "contract", digest]
        env = {"CORRAL_NETWORK": where[0], "CORRAL_CLUSTER": where[1]}
        while True:
            child = await self._daemon.harness_user.spawn(command, env=env)
            try:
                started = await child.stdout.readline()
                self._runs[where] = Run.RUNNING if started else Run.NO_PROGRAM
                await child.wait()
                self._runs[where] = Run.FAILED if started else Run.NO_PROGRAM
            finally:
                await child.stop()
            await asyncio.sleep(_RETRY)
