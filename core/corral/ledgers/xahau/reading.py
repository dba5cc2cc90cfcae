"""Treasuries and their payees, as one validated ledger has them."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, NamedTuple, Self

from msgspec.structs import replace

from corral.ledgers.interface import Standing
from corral.ledgers.xahau import ids, remarks
from corral.ledgers.xahau import treasury_codec as hook
from corral.ledgers.xahau.client import Client, Server
from corral.ledgers.xahau.treasury_codec import Config, Status, Use
from corral.model.changes import SetPayee
from corral.model.errors import CorralError
from corral.model.limits import Holding, WalletView
from corral.model.networks import ISSUED_DECIMALS, XAH
from corral.model.spends import Entry, Outcome, Payment, Problem

Fields = dict[str, Any]
EMISSION_FEE = 20_000  # more than an emitted payment costs, unless its payee has a dear Hook
_REQUIRES_TAG = 0x20000


@contextmanager
def understood() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError):
        raise CorralError(
            "node_error", "The node's answer makes no sense. Try again, or choose another node."
        ) from None


def unknown_treasury() -> CorralError:
    return CorralError(
        "node_error", "The node knows no such treasury. Check that it serves the right network."
    )


def total(payments: Sequence[Payment], asset: str) -> int:
    return sum(payment.amount for payment in payments if payment.asset == asset)


class Line(NamedTuple):
    """A trust line, from its holder's side, in base units."""

    balance: int
    room: int


class Ledger:
    """Everything read through one of these is from the same ledger."""

    def __init__(self, client: Client, index: int, time: int, server: Server) -> None:
        self._client = client
        self.index = index
        self.time = time  # Unix; what a Hook in the next ledger takes for now
        self.account_reserve = server.reserve()
        self.entry_reserve = server.reserve(1) - server.reserve()  # for each thing that it owns

    @classmethod
    async def latest(cls, client: Client) -> Self:
        (index, time), server = await asyncio.gather(client.clock(), client.server())
        return cls(client, index, time, server)

    async def entry(self, index: str) -> Fields | None:
        return await self._client.entry(index, ledger=self.index)

    async def account(self, address: str) -> Fields | None:
        return await self.entry(ids.account_root_id(address))

    async def spare(self, address: str) -> int:
        """An account's drops less its reserves. Fees can take this below zero."""
        if not (root := await self.account(address)):
            return 0
        with understood():
            owned = int(root["OwnerCount"])
            return int(root["Balance"]) - self.account_reserve - self.entry_reserve * owned

    async def coin(self, address: str) -> int:
        return max(0, await self.spare(address))

    async def line(self, address: str, asset_id: str) -> Line | None:
        currency, _, issuer = asset_id.rpartition(".")
        if not (line := await self.entry(ids.trust_line_id(address, issuer, currency))):
            return None
        with understood():
            low = line["LowLimit"]["issuer"] == address
            held = Decimal(line["Balance"]["value"]) * (1 if low else -1)
            room = Decimal(line["LowLimit" if low else "HighLimit"]["value"]) - held
            return Line(*(max(0, int(each.scaleb(ISSUED_DECIMALS))) for each in (held, room)))

    async def balance(self, address: str, asset_id: str) -> int:
        if asset_id == XAH.id:
            return await self.coin(address)
        line = await self.line(address, asset_id)
        return line.balance if line else 0

    async def state(self, treasury: str, key: bytes) -> bytes | None:
        return await self._client.hook_state(treasury, hook.NAMESPACE, key, self.index)

    async def config(self, treasury: str) -> Config | None:
        data = await self.state(treasury, hook.CONFIG)
        return Config.read(data) if data else None

    async def known_config(self, treasury: str) -> Config:
        if config := await self.config(treasury):
            return config
        raise unknown_treasury()

    async def holding(self, treasury: str, asset_id: str) -> Holding:
        balance, meter = await asyncio.gather(
            self.balance(treasury, asset_id), self.meter(treasury, hook.meter_key(asset_id))
        )
        return replace(meter, balance=balance)

    async def meter(self, treasury: str, key: bytes) -> Holding:
        return hook.read_meter(await self.state(treasury, key), self.time)

    def short(self, payments: Sequence[Payment], held: int, coin: int) -> bool:
        """Whether the last of these finds too little, of its asset or of XAH, after the others."""
        asset = payments[-1].asset
        # Each takes a reserve for its id and one while on its way, and a node wants one spare.
        overhead = len(payments) * (2 * self.entry_reserve + EMISSION_FEE) + self.entry_reserve
        return total(payments, asset) > held or total(payments, XAH.id) + overhead > coin

    async def is_listed(self, treasury: str, payment: Payment) -> bool:
        key = hook.payee_key(payment.to, payment.tag)
        return bool(await self._client.hook_state(treasury, hook.LISTING, key, self.index))

    async def listed(self, treasury: str) -> list[SetPayee]:
        keys = await self._client.namespace(treasury, hook.LISTING, self.index)
        return list(map(hook.read_payee, keys))

    async def last_pulse(self, identity: str) -> int:
        entries = await asyncio.gather(*map(self.entry, remarks.places(identity)))
        return remarks.last_pulse(entries, self.time)

    async def view(self, treasury: str) -> WalletView | None:
        assets = [asset.id for asset in self._client.network.assets]
        config, fees, holdings = await asyncio.gather(
            self.config(treasury),
            self.meter(treasury, hook.FEES),
            asyncio.gather(*(self.holding(treasury, asset) for asset in assets)),
        )
        if not config:
            return None
        signer_float, last_pulse = await asyncio.gather(
            self.coin(config.identity), self.last_pulse(config.identity)
        )
        return WalletView(
            owner=config.owner,
            signer="0x" + config.signer.decode("ascii", "replace"),
            frozen=config.frozen,
            allow_list=config.listed_only,
            epoch=config.epoch,
            era=config.era,
            nonce=config.nonce,
            signer_float=signer_float,
            last_pulse=last_pulse,
            holdings=dict(zip(assets, holdings, strict=True)),
            fees=fees,
            block=self.index,
            time=self.time,
        )

    async def use(self, treasury: str, payment: Payment) -> Use | None:
        data = await self.state(treasury, hook.use_key(payment.id))
        return Use.read(data) if data else None

    def outcome(self, payment: Payment, use: Use | None) -> Entry:
        """A payment that is emitted and has not landed is paid in a ledger that is yet to come."""
        if not use:
            return Entry(Outcome.UNUSED)
        block = self.index + 1 if use.status == Status.SENT else use.ledger
        if use.status == Status.CANCELLED:
            return Entry(Outcome.CANCELLED, block)
        try:
            same = use.terms == ids.sha512_half(hook.terms(payment))
        except CorralError:
            same = False
        return Entry(Outcome.PAID if same else Outcome.OTHER_TERMS, block)

    def empty_standing(self, config: Config) -> Standing:
        return Standing([], config.era, self.index, self.time)

    async def standing(self, treasury: str, payments: Sequence[Payment]) -> Standing:
        config, uses = await asyncio.gather(
            self.known_config(treasury),
            asyncio.gather(*(self.use(treasury, payment) for payment in payments)),
        )
        entries = [self.outcome(*pair) for pair in zip(payments, uses, strict=True)]
        return Standing(entries, config.era, self.index, self.time)

    async def record(self, treasury: str) -> bytes:
        parts = (self.state(treasury, hook.record_key(n)) for n in range(hook.PARTS))
        return b"".join(part or b"" for part in await asyncio.gather(*parts))

    async def objection(
        self, asset_id: str, units: int, to: str, tag: int | None
    ) -> Problem | None:
        """Why the payee's account would turn this payment away, where that can be foreseen."""
        if not (root := await self.account(to)):
            opens = asset_id == XAH.id and units >= self.account_reserve
            return None if opens else Problem.BELOW_RESERVE
        with understood():
            if tag is None and root.get("Flags", 0) & _REQUIRES_TAG:
                return Problem.TAG_NEEDED
        if asset_id == XAH.id or asset_id.endswith("." + to):
            return None
        line = await self.line(to, asset_id)
        return None if line and line.room >= units else Problem.NO_TRUST_LINE
