"""Turbo's prices, credit and uploads. It charges again for an item that it gets again."""

import time
from typing import Annotated, Literal

from msgspec import Meta, Struct

from corral.model.errors import CorralError
from corral.model.stores import BUDGET_DAYS, CREDITS, StoreSpec
from corral.stores.arweave.items import Item
from corral.stores.arweave.payments import Payments, Upload
from corral.stores.interface import Store
from corral.stores.remote import Remote

# How long Turbo must have denied knowing an item before it is sent again.
_AFTER_SILENCE = 15 * 60
_AFTER_RECEIPT = 86400
_Winc = Annotated[str, Meta(pattern=r"\A[0-9]{1,18}\Z")]


class _Amount(Struct):
    winc: _Winc


class _Receipt(Struct):
    id: str
    winc: _Winc | None = None


class _Status(Struct):
    status: Literal["CONFIRMED", "FINALIZED", "FAILED"]


class Turbo:
    def __init__(
        self, store: Store, spec: StoreSpec, payer: str, payments: Payments, budget: int
    ) -> None:
        self._uploads = Remote(store, spec.location)
        self._accounts = Remote(store, spec.endpoint, seconds=30)
        self._payer, self._payments, self._budget = payer, payments, budget

    async def price(self, size: int) -> int:
        reply = await self._accounts.send("GET", f"/v1/price/bytes/{size}")
        return int(self._accounts.read(reply, _Amount).winc)

    async def credit(self) -> int:
        query = {"address": self._payer}
        reply = await self._accounts.send("GET", "/v1/account/balance/ethereum", params=query)
        never_funded = reply.status == 404
        return 0 if never_funded else int(self._accounts.read(reply, _Amount).winc)

    async def upload(self, upload: Upload, item: Item) -> None:
        """Pays only for an item that Turbo does not have, and only within the budget."""
        reply = await self._uploads.send("GET", f"/v1/tx/{item.id}/status")
        if reply.status != 404 and self._uploads.read(reply, _Status).status != "FAILED":
            self._payments.accept(upload)
            return
        if last := self._payments.last(upload):
            pause = _AFTER_RECEIPT if last.accepted else _AFTER_SILENCE
            if time.time() < last.time + pause:
                raise _unconfirmed()
        price = await self.price(len(item.raw))
        if not self._payments.reserve(upload, price, self._budget):
            raise over_budget(price, self._budget - self._payments.spent(upload.folder))
        headers = {"Content-Type": "application/octet-stream"}
        try:
            reply = await self._uploads.send(
                "POST", "/v1/tx/ethereum", data=item.raw, headers=headers
            )
            receipt = None if reply.status // 100 == 4 else self._uploads.read(reply, _Receipt)
        except CorralError as error:
            raise _unconfirmed(error.detail) from None
        if not receipt:
            self._payments.release(upload)
            if reply.status == 402:
                raise no_credit(price, self._payer)
            raise self._uploads.refusal(reply)
        if receipt.id != item.id:
            raise _unconfirmed("Its receipt is for another item.")
        self._payments.accept(upload, int(receipt.winc) if receipt.winc else None)

    async def close(self) -> None:
        await self._uploads.close()
        await self._accounts.close()


def over_budget(price: int, left: int) -> CorralError:
    return CorralError(
        "over_budget",
        f"Arweave would cost about {CREDITS.about(price)}, and this agent has "
        f"{CREDITS.show(max(0, left))} left of its budget for {BUDGET_DAYS} days. That was not "
        "paid. To raise the budget, add the store again under its name.",
    )


def no_credit(price: int, payer: str) -> CorralError:
    return CorralError(
        "no_credit",
        f"Arweave would cost about {CREDITS.about(price)}, which is more than you have at Turbo. "
        f"That was not paid. Buy Turbo credits for {payer}.",
    )


def _unconfirmed(detail: str = "") -> CorralError:
    return CorralError(
        "upload_unconfirmed",
        "Turbo has not confirmed an upload to Arweave, which may have been paid for. Corral asks "
        "again later, and sends it again only if Turbo does not have it.",
        detail,
    )
