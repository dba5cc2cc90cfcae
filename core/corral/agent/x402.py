"""Paying x402 charges, each from an account of its own that the wallet fills first.

So the wallet's limits hold, a signature can take no more than its own charge, and what a site does
not collect goes back to the wallet.
"""

import asyncio
import logging
import time
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from corral.agent.journal import Journal, Record
from corral.agent.spending import Spending
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.networks import Network
from corral.model.spends import IN_FLIGHT, Payment, State
from corral.tasks import Tasks, imported, nap

if TYPE_CHECKING:
    from corral.ledgers.evm.charge_account import ChargeAccount, Standing

_SIGNED_SECONDS = 10, 600  # the least and the most that an authorization lasts
_GRACE = 3600  # after a draw's deadline, for the harness to come back for it
_SLOWEST_RETRY = 3600
_CLOCK_CHECK = 60  # timers stand still while a machine sleeps
log = logging.getLogger(__name__)


class Charge(Struct, frozen=True, kw_only=True):
    id: str  # of its draw
    network: str
    request: str  # a hash of what is fetched
    asset: Asset
    amount: int
    payee: str
    domain: tuple[str, str]  # the token's EIP-712 name and version
    secret: bytes  # its account's. Not derived from the signer, which a recovery replaces
    due: int = 0  # when what is left of it goes back
    signed: bool = False  # an authorization that lasts until `due` may be out

    def __repr__(self) -> str:
        return f"Charge({self.id})"


class Charges:
    def __init__(self, journal: Journal, spending: Spending) -> None:
        self._journal = journal
        self._spending = spending
        self._tasks = Tasks()
        self._wake = asyncio.Event()
        self._look_at = dict.fromkeys(journal.fact("charges", list[str], []), 0.0)

    def start(self) -> None:
        self._tasks.persist(self._refund_on_time)

    async def close(self) -> None:
        await self._tasks.close()

    def get(self, draw_id: str) -> Charge | None:
        return self._journal.fact(f"charge/{draw_id}", Charge | None, None)  # type: ignore[arg-type]

    def _save(self, charge: Charge) -> Charge:
        with self._journal.database.transaction():
            self._journal.save_fact(f"charge/{charge.id}", charge)
            self._journal.save_fact("charges", list(self._look_at.keys() | {charge.id}))
        self._look_at[charge.id] = charge.due
        self._wake.set()
        return charge

    def _network(self, charge: Charge) -> Network:
        return self._spending.wallet(charge.network).network

    async def _account(self, charge: Charge) -> "ChargeAccount":
        await self._spending.payer(charge.network)
        await imported("corral.ledgers.evm.charge_account")
        from corral.ledgers.evm.charge_account import ChargeAccount, Token

        token = Token(self._network(charge).chain_id, charge.asset.id, *charge.domain)
        return ChargeAccount(charge.secret, token, charge.id)

    async def _allowed(self, network: str, *, unapproved: bool = False) -> None:
        """The wallet does not see the second half of a charge, so its rules are applied here.

        Under an allow-list a draw waits for the owner, since no charge's account is listed.
        """
        view = await (await self._spending.payer(network)).treasury.view()
        if view.allow_list and unapproved:
            raise CorralError(
                "allow_list",
                "The owner has turned an allow-list on since this charge was drawn. Nothing was "
                "paid now. Ask again with a new key, and the owner will be asked.",
            )
        if view.frozen or self._spending.frozen:
            raise CorralError(
                "frozen", "The wallet is frozen. Nothing was paid now. The owner can unfreeze it."
            )

    async def draw(self, charge: Charge, key: str, reason: str, lifetime: int) -> Record:
        """Ask the wallet for exactly this charge, as an ordinary spend."""
        account = await self._account(charge)
        from corral.ledgers.evm.queries import connected

        await self._allowed(charge.network)
        wallet = self._spending.wallet(charge.network)
        async with connected(wallet.network) as rpc:
            await account.rehearse(rpc, wallet.address)
        payment = Payment(
            id=charge.id,
            network=charge.network,
            asset=charge.asset.id,
            amount=charge.amount,
            to=account.address,
        )
        # The account's key is on disk before any money can go there.
        self._save(replace(charge, due=int(time.time()) + lifetime + _GRACE))
        return await self._spending.ask(payment, charge.asset, key, reason, lifetime)

    async def authorize(self, draw_id: str, seconds: int) -> tuple[dict[str, str], str]:
        """The one authorization of a charge whose draw has settled, however often it is asked."""
        charge = self.get(draw_id)
        drawn = self._journal.by_id(draw_id)
        assert charge and drawn
        await self._allowed(charge.network, unapproved=not drawn.approval)
        account = await self._account(charge)
        if not charge.signed and time.time() < charge.due:
            least, most = _SIGNED_SECONDS
            due = int(time.time()) + min(max(seconds, least), most)
            charge = self._save(replace(charge, due=due, signed=True))
        # One that is already on its way back gets an authorization that has lapsed.
        return account.authorize(charge.payee, charge.amount, charge.due if charge.signed else 0)

    async def standing(self, charge: Charge, *, confirmed: bool = False) -> "Standing":
        account = await self._account(charge)
        from corral.ledgers.evm.queries import connected

        async with connected(self._network(charge)) as rpc:
            return await account.standing(rpc, confirmed=confirmed)

    async def _refund_on_time(self) -> None:
        while True:
            for draw_id in [each for each, at in self._look_at.items() if at <= time.time()]:
                await self._look(draw_id)
            waits = [at - time.time() for at in self._look_at.values()]
            await nap(self._wake, max(0, min(*waits, _CLOCK_CHECK)) if waits else None)

    async def _look(self, draw_id: str) -> None:
        charge = self.get(draw_id)
        assert charge
        if time.time() < charge.due:
            self._look_at[draw_id] = charge.due
            return
        try:
            if await self._ended(charge) and charge == self.get(draw_id):
                self._journal.save_fact("charges", list(self._look_at.keys() - {draw_id}))
                del self._look_at[draw_id]
                return
        except CorralError as error:
            log.warning("Returning the charge %s is tried again: %s", draw_id[:8], error.message)
        pause = max(time.time() - charge.due, self._network(charge).block_seconds)
        self._look_at[draw_id] = time.time() + min(pause, _SLOWEST_RETRY)

    async def _ended(self, charge: Charge) -> bool:
        """Whether its account is done with. If it still holds the money, send that back."""
        record = self._journal.by_id(charge.id)
        state = record.spend.state if record else None
        if state is State.PENDING or state in IN_FLIGHT:
            return False
        standing = await self.standing(charge, confirmed=True)
        if standing.paid or standing.refunded:
            return True
        if not standing.balance:
            return state is not State.SETTLED  # or else this node is behind
        account, payer = await self._account(charge), await self._spending.payer(charge.network)
        refund = account.refund(payer.treasury.address, standing.balance)
        async with payer.working:
            await payer.treasury.relay(f"refund-{charge.id}", charge.asset.id, refund.data)
        payer.wake(thoroughly=True)
        return False
