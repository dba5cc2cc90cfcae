"""A slot's journal, and the money that goes into its deployment and comes back."""

import asyncio
import hashlib
import time
from decimal import ROUND_DOWN, Decimal

from msgspec import Struct
from msgspec.structs import replace

from corral.hosts.akash import wire
from corral.hosts.akash.console import REFUSED
from corral.hosts.akash.market import CENT, Customer
from corral.model.errors import CorralError

_VERSION = 1
_LOOKS = 5  # blocks in which a transaction should show
_LANDS_WITHIN = 900  # seconds, with a wide margin: the Console's transactions expire after 30
_TOP_UPS_KEPT = 50


class TopUp(Struct, frozen=True):
    amount: Decimal
    total: Decimal  # all that has been deposited, once it has landed
    sent: float
    landed: bool = False


class Attempt(Struct, frozen=True):
    """Written before each step that cannot be taken back."""

    version: int = _VERSION
    pledge: str = ""  # its key
    # The newest deployment from before an order whose reply was lost. None if none was.
    lost_after: int | None = None
    dseq: str = ""
    manifest: str = ""
    code: str = ""  # public, and set once the daemon is up
    top_ups: dict[str, TopUp] = {}


def placement(slot: str) -> str:
    """Marks the slot's deployments on chain, where the agent's name does not belong."""
    return f"corral-{hashlib.sha256(slot.encode()).hexdigest()[:16]}"


class Escrows(Customer):
    def attempt(self, slot: str) -> Attempt:
        attempt = self.tenant.recall(slot, Attempt) or Attempt(dseq=self.tenant.lease_id(slot))
        if attempt.version > _VERSION:
            raise CorralError("data_too_new", "A newer Corral made this lease. Upgrade to tend it.")
        return attempt

    def note(self, slot: str, **changes: object) -> Attempt:
        attempt = replace(self.attempt(slot), **changes)
        self.tenant.note(slot, attempt)
        return attempt

    async def deployment(self, slot: str) -> wire.Deployment:
        if dseq := self.attempt(slot).dseq:
            return await self.console.deployment(dseq)
        raise CorralError("no_lease", "There is no lease on Akash for that agent.")

    async def clear(self, slot: str) -> None:
        """Close all that the slot has open. What is left in escrow goes back to the account."""
        attempt, spent = self.attempt(slot), Decimal()
        if attempt.dseq:
            spent = (await self._close(attempt.dseq)).escrow.spent
        if attempt.lost_after is not None:
            # One that does not show yet never gets a lease, and the Console closes it by itself.
            for each in await self.console.open_deployments():
                newer = int(each.dseq) > attempt.lost_after
                if newer and placement(slot) in await self.console.placements(each):
                    await self._close(each.dseq)
        if attempt.pledge:
            self.tenant.pledge(slot, attempt.pledge, "akash", spent)
            self.note(slot, pledge="", code="", manifest="")

    async def _close(self, dseq: str) -> wire.Deployment:
        """The chain is believed, and not the reply."""
        cause = ""
        for look in range(_LOOKS):
            if not (now := await self.console.deployment(dseq)).open:
                return now
            if look:
                await asyncio.sleep((await self.console.clock())[1])
            try:
                await self.console.close(dseq)
            except CorralError as error:
                cause = f"{error.message} {error.detail}"
        raise CorralError(
            "lease_left",
            f"Akash deployment {dseq} is still open, and may be costing money. Try again, or "
            "close it in the Console.",
            cause,
        )

    async def top_up(self, slot: str, amount: Decimal, key: str) -> Decimal:
        """The API takes no key of its own, so a deposit is sent once and then only looked for."""
        top_up = self.attempt(slot).top_ups.get(key) or await self._send(slot, amount, key)
        if top_up.landed:
            return top_up.amount
        for _ in range(_LOOKS):
            now = await self.deployment(slot)
            # Closing pays out what was left, and with it every trace of the deposit.
            if not now.open or now.escrow.deposited > top_up.total - CENT / 2:
                self._record(slot, key, replace(top_up, landed=True))
                return top_up.amount
            if time.time() > top_up.sent + _LANDS_WITHIN:
                self._record(slot, key, None)
                raise _not_extended("The Console never made the deposit. Try again.")
            await asyncio.sleep((await self.console.clock())[1])
        raise CorralError(
            "extension_unknown",
            "The Console has not confirmed the deposit, which may still arrive. It will not be "
            "sent twice. Look again in a few minutes.",
        )

    async def _send(self, slot: str, amount: Decimal, key: str) -> TopUp:
        amount = amount.quantize(CENT, ROUND_DOWN)
        try:
            now = await self.deployment(slot)
        except CorralError as error:
            raise _not_extended(error.message, error.detail) from None
        if not now.lease:
            raise _not_extended("The lease has ended. Recover the agent on a new one.")
        if amount <= 0:
            raise _not_extended("The least that Akash takes is 0.01 USD.")
        top_up = TopUp(amount, now.escrow.deposited + amount, time.time())
        self._record(slot, key, top_up)
        try:
            await self.console.deposit(now.deployment.id.dseq, amount)
        except CorralError as error:
            if error.code in REFUSED:
                self._record(slot, key, None)
                raise _not_extended(error.message, error.detail) from None
        return top_up

    def _record(self, slot: str, key: str, top_up: TopUp | None) -> None:
        others = [each for each in self.attempt(slot).top_ups.items() if each[0] != key]
        self.note(slot, top_ups=dict(others[-_TOP_UPS_KEPT:]) | ({key: top_up} if top_up else {}))


def _not_extended(cause: str, detail: str = "") -> CorralError:
    return CorralError(
        "not_extended", f"The lease was not extended, and nothing paid. {cause}", detail
    )
