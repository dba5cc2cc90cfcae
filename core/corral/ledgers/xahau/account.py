"""One Xahau account in the hands of a key that may sign for it."""

import asyncio
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import AsyncFileLock

from corral.ledgers.xahau import codec, ids
from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.outcomes import Outcome
from corral.ledgers.xahau.sender import Sender, Sending
from corral.ledgers.xahau.signing import Key
from corral.ledgers.xahau.treasury_codec import refusal
from corral.model.errors import CorralError


class Account:
    """`treasury` is the one that an identity spends from, and empty for any other account."""

    def __init__(
        self, client: Client, key: Key, home: Path, address: str = "", treasury: str = ""
    ) -> None:
        self.client = client
        self.network = client.network
        self.key = key
        self.address = address or key.address
        self.treasury = treasury
        self.sender = Sender(client, key, home, self.address)
        # The window and the CLI share one outbox and one run of sequences.
        self._lock = home / "outbox" / f"xahau-{self.network.chain_id}-{self.address}.lock"
        self._turn = asyncio.Lock()

    async def send(self, label: str, tx: Mapping[str, Any], fee_cap: int | None = None) -> Sending:
        """Sign, record and broadcast, once for each label."""
        async with self._turn, AsyncFileLock(self._lock, run_in_executor=False):
            return await self.sender.send(label, tx, fee_cap)

    async def submit(
        self, label: str, tx: Mapping[str, Any], fee_cap: int | None = None
    ) -> Outcome:
        """The validated transaction, which may be a `tec` failure: look at its `ok`.

        `tx` has no Account, Sequence, Fee or NetworkID. The same label gives the same outcome
        again, after a restart too, and sends nothing.
        """
        await self.send(label, tx, fee_cap)
        return (await self.sender.wait(label)).validated()

    async def do(self, tx: Mapping[str, Any], fee_cap: int | None = None) -> str:
        """For an owner who is watching: the hash of a transaction that has succeeded."""
        await self.sender.refresh()
        intent = ids.to_hex(ids.sha512_half(codec.encode(tx)))
        # Asked again after a time-out, it is waited for and never done twice.
        earlier = (s.label for s in self.sender.unfinished() if s.in_flight and s.intent == intent)
        outcome = await self.submit(next(earlier, secrets.token_hex(8)), tx, fee_cap)
        if outcome.ok:
            return outcome.hash
        refused = refusal(outcome, tx.get("Destination", self.address))
        raise CorralError(
            "reverted",
            f"{self.network.label} did not carry out {outcome.hash}; only its fee was paid. "
            "Check the balances and the wallet's state, and try again.",
            outcome.result + (f": {refused.name}" if refused else ""),
        )

    async def give(self, to: str, drops: int) -> str:
        """`drops` to spend, and on top of them the reserve of an account that is new."""
        if not await self.client.account(to):
            drops += (await self.client.server()).reserve()
        return await self.do(
            {"TransactionType": "Payment", "Destination": to, "Amount": str(drops)}
        )

    def close(self) -> None:
        self.sender.close()
