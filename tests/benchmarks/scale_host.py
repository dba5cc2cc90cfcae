"""python scale_host.py HOME...: a real daemon in each home, all in this process.

None may run a harness, since each would then start three helper processes.
"""

import asyncio
import gc
import logging
import os
import resource
import sys
import time
from contextlib import AsyncExitStack
from pathlib import Path

from msgspec.structs import replace
from serving import serve

from corral.agent.daemon import running
from corral.agent.home import Home
from corral.agent.journal import Record
from corral.model.spends import Cause, Payment, Spend, State
from support.world import PAYEE


def _waiting(daemon):
    """A request as the daemon would journal it, had it asked the node."""
    network, key, now = daemon.spending.wallet(None).network, os.urandom(32).hex(), time.time()
    usdc = network.asset("USDC")
    amount = 10**8 + int(key[:6], 16)
    payment = Payment(id=key, network=network.name, asset=usdc.id, amount=amount, to=PAYEE)
    spend = Spend(
        payment=payment,
        state=State.PENDING,
        created=now,
        deadline=now + 86400,
        reason="A month of hosting",
        cause=next(iter(Cause)),
    )
    return Record(spend=spend, key=key, asset=usdc)


def _denied(record):
    return replace(record, spend=replace(record.spend, state=State.DENIED), open=False)


class Host(logging.Handler):
    def __init__(self):
        super().__init__()
        self.daemons = []
        self._logins = []
        self._flood = None

    def emit(self, record):
        if record.msg.startswith("Owners reach it"):
            self._logins.append(time.monotonic())

    async def logins(self):
        """When each daemon came to the relay, once all have done so since the last call."""
        while len(self._logins) < len(self.daemons):
            await asyncio.sleep(0.1)
        logins, self._logins = self._logins, []
        return logins

    async def ask(self, each):
        """In turns, so that at any size the next card is another agent's."""
        for daemon in self.daemons * each:
            daemon.journal.save(_waiting(daemon), durable=False)
            await asyncio.sleep(0)

    async def churn(self, pairs, pause):
        """So many requests that come and go, from each daemon in turn. Gives the last one's id."""
        for number in range(pairs):
            daemon = self.daemons[number % len(self.daemons)]
            record = _waiting(daemon)
            for step in (record, _denied(record)):
                daemon.journal.save(step, durable=False)
                await asyncio.sleep(pause)
        return daemon.name, record.id

    async def flood(self, on):
        """The first daemon reports finished spends as fast as it can make them up."""

        async def invent(daemon):
            while True:
                with daemon.journal.database.transaction(durable=False):
                    for _ in range(500):
                        daemon.journal.save(_denied(_waiting(daemon)))
                await asyncio.sleep(0.05)

        if on:
            self._flood = asyncio.create_task(invent(self.daemons[0]))
        else:
            self._flood.cancel()


async def main(homes):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    host, relay_log = Host(), logging.getLogger("corral.channel.nats")
    relay_log.setLevel(logging.INFO)
    relay_log.addHandler(host)
    async with AsyncExitStack() as stack:
        for home in homes:
            daemon = running(Home(Path(home)), None)
            host.daemons.append(await stack.enter_async_context(daemon))
        gc.freeze()  # or each collection would pause every daemon for the sake of all
        try:
            await serve(host)
        except Exception:
            logging.exception("The host failed")
        os._exit(0)  # closing so many daemons one by one takes long


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
