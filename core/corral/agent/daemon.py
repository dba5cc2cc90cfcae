"""The daemon, put together."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import Protocol

from corral import __version__
from corral.agent.admission import Admission
from corral.agent.bidding import Bidding
from corral.agent.harness_socket import serve_harness
from corral.agent.home import Home
from corral.agent.journal import Journal
from corral.agent.listening import listening
from corral.agent.mail.service import Mail
from corral.agent.memory.service import Memory
from corral.agent.memory.takeover import take_over
from corral.agent.nudging import Nudging
from corral.agent.pulse import Pulse
from corral.agent.remarks import Remarks
from corral.agent.seat import Seat
from corral.agent.skills import BUILT_IN
from corral.agent.skills.registry import Registry
from corral.agent.spending import Spending
from corral.agent.supervisor.supervisor import Supervisor
from corral.agent.supervisor.user import HarnessUser, Kept
from corral.agent.tenancy import Tenancy
from corral.agent.work.service import Work
from corral.agent.x402 import Charges
from corral.agent.xahau import XahauAccounts
from corral.keys.evm import EvmKey
from corral.model.errors import CorralError
from corral.protocol.messages import Configure, DaemonInfo

log = logging.getLogger(__name__)


class Service(Protocol):
    def start(self) -> None: ...

    async def close(self) -> None: ...


class Daemon:
    def __init__(
        self,
        home: Home,
        journal: Journal,
        kept: Kept | None = None,
        same_user: bool = False,
        fence: Path | None = None,
    ) -> None:
        self.home = home
        self.harness_user = HarnessUser(home, kept, fence)
        self.identity = home.identity()
        self.journal = journal
        self.supervisor = Supervisor(home, journal, self.harness_user, same_user=same_user)
        self._may_supervise = self.supervisor.allowed
        self.supervisor.allowed &= not self.held
        self.adopting = asyncio.Lock()
        self.restart = asyncio.Event()  # whoever runs the daemon then enters `running` again
        self.admission = Admission(journal)
        self.spending = Spending(journal, EvmKey(self.identity.signer_secret), home.state)
        self.charges = Charges(journal, self.spending)
        self.xahau = XahauAccounts(self)
        self.memory = Memory(self)
        self.pulse = Pulse(self)
        self.remarks = Remarks(self)
        self.mail = Mail(self)
        self.work = Work(self)
        self.tenancy = Tenancy(self)
        self.seat = Seat(self)
        self.nudging = Nudging(self)
        # What a daemon that is held does not start.
        self.services: tuple[Service, ...] = (
            *(self.charges, self.supervisor, self.memory, self.remarks),
            *(self.mail, self.work, Bidding(self)),
            *(self.tenancy, self.seat, self.nudging),
        )
        self.skills = Registry(self, BUILT_IN)
        self.name = journal.fact("name", str, "")

    @property
    def held(self) -> bool:
        """From when it starts to adopt a checkpoint until `release`, across restarts.

        Its signer is not the wallet's yet, so it starts nothing but its pulse.
        """
        return self.journal.fact("held", bool, False)

    async def hold(self) -> None:
        self.journal.save_fact("held", True)
        self.supervisor.allowed = False
        await self.supervisor.close()
        await self.memory.close()

    def release(self) -> None:
        """Spend, keep checkpoints, and run boot.sh and the harness. It may be repeated."""
        if not self.held:
            return
        if not self.journal.fact("adopted", str, ""):
            raise CorralError("not_adopted", "It has not finished taking a checkpoint in.")
        self.journal.save_fact("held", False)
        self.supervisor.allowed = self._may_supervise
        self.start_work()

    def start_work(self) -> None:
        self.spending.start()
        for service in self.services:
            service.start()

    def info(self) -> DaemonInfo:
        return DaemonInfo(
            version=__version__,
            signer=self.identity.signer,
            home=str(self.home.path),
            workspace=str(self.home.workspace),
            frozen=self.spending.frozen,
            configuration=self.journal.fact("configuration", str, ""),
            memory=self.memory.digest,
            checkpoint=self.memory.pointer,
            checkpoint_fault=self.memory.fault,
            held=self.held,
            revoked=tuple(sorted(self.admission.revoked)),
            roster=self.journal.fact("roster_edition", int, 0),
            nudges=self.nudging.setting.changed,
            nudge_fault=self.nudging.fault,
            brakes=self.spending.braking.signed,
            trip=self.spending.braking.trip,
        )

    def configure(self, command: Configure) -> None:
        with self.journal.database.transaction():
            self.admission.revoke(command.revoked_devices)
            self.journal.save_fact("name", command.name)
            self.journal.save_fact("configuration", command.digest)
            self.spending.configure(command.wallets)
        self.name = command.name


@asynccontextmanager
async def running(
    home: Home,
    listen: str | None,
    *,
    kept: Kept | None = None,
    same_user: bool = False,
    fence: Path | None = None,
) -> AsyncIterator[Daemon]:
    home.prepare()
    async with AsyncExitStack() as stack:
        stack.enter_context(home.exclusive())
        take_over(home.state)
        journal = Journal(home.state)
        stack.enter_context(closing(journal.database))
        daemon = Daemon(home, journal, kept, same_user, fence)
        stack.push_async_callback(daemon.harness_user.close)
        stack.push_async_callback(daemon.xahau.close)
        stack.push_async_callback(daemon.spending.close)
        await stack.enter_async_context(listening(daemon, listen))
        await stack.enter_async_context(
            serve_harness(home.socket, daemon.skills.invoke, daemon.harness_user.group)
        )
        # Whoever is already waiting gets an answer before the ledger's imports take the CPU.
        await asyncio.sleep(0)
        for service in (daemon.pulse, *daemon.services):
            stack.push_async_callback(service.close)
        if not daemon.held:
            daemon.start_work()
        daemon.pulse.start()
        log.info("Running in %s", home.path)
        yield daemon
