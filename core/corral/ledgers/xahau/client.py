"""Reading a Xahau network. Every read is of a validated ledger.

Calls may be gathered: each is one request, or one for each page.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct, field

from corral.ledgers.evm.rpc import malformed, read
from corral.ledgers.xahau import ids
from corral.ledgers.xahau.clock import EPOCH
from corral.ledgers.xahau.outcomes import Drops, Hex, Outcome, outcome_of, validated
from corral.ledgers.xahau.rpc import Json, XahauRpc, lacks, request
from corral.model.errors import CorralError
from corral.model.networks import Network

_MAX_PAGES = 500
_EMISSION_LEDGERS = 5  # an emitted transaction lands within so many, or never
_Coins = Annotated[float, Meta(ge=0, le=1e9)]


class Account(Struct, frozen=True, rename="pascal"):
    sequence: int
    owner_count: int
    flags: int
    _balance: Drops = field(name="Balance")
    regular_key: str | None = None

    @property
    def balance(self) -> int:
        return int(self._balance)


class _Validated(Struct):
    seq: int
    reserve_base_xrp: _Coins
    reserve_inc_xrp: _Coins


class Server(Struct):
    validated_ledger: _Validated
    complete_ledgers: str = ""

    @property
    def ledger(self) -> int:
        return self.validated_ledger.seq

    def reserve(self, owner_count: int = 0) -> int:
        """In drops."""
        costs = self.validated_ledger
        return round(costs.reserve_base_xrp * 1e6) + owner_count * round(
            costs.reserve_inc_xrp * 1e6
        )

    def holds(self, first: int, last: int) -> bool:
        with suppress(ValueError):
            spans = [list(map(int, span.split("-"))) for span in self.complete_ledgers.split(",")]
            return any(span[0] <= first and last <= span[-1] for span in spans)
        return False


class _State(Struct):
    HookStateKey: Hex
    HookStateData: Hex


class Emission(NamedTuple):
    """With no outcome and not lapsed, it may still land."""

    hash: str
    outcome: Outcome | None
    lapsed: bool = False


def unfunded(address: str) -> CorralError:
    return CorralError(
        "unfunded_account",
        f"The account {address} is not on the ledger yet. Send it XAH for its reserve and fees, "
        "then try again.",
    )


class Client:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.rpc = XahauRpc(network)

    async def call(self, method: str, *absent: str, **params: Any) -> Json:
        """Empty if the node answers with one of the errors in `absent`."""
        answer = await self.rpc.one(request(method, **params))
        return {} if lacks(answer, *absent) else read(answer, Json)

    async def server(self) -> Server:
        return read((await self.call("server_info")).get("info"), Server)

    async def clock(self) -> tuple[int, int]:
        """The last validated ledger, and when it closed in Unix time."""
        found = await self.call("ledger", ledger_index="validated")
        closed = read(read(found.get("ledger"), Json).get("close_time"), int)
        return read(found.get("ledger_index"), int), closed + EPOCH

    async def account(self, address: str, ledger: int | None = None) -> Account | None:
        at = ledger or "validated"
        found = await self.call("account_info", "actNotFound", account=address, ledger_index=at)
        return read(found.get("account_data"), Account) if found else None

    async def entry(self, index: str, ledger: int | None = None) -> Json | None:
        at = ledger or "validated"
        found = await self.call("ledger_entry", "entryNotFound", index=index, ledger_index=at)
        return read(found.get("node"), Json) if found else None

    async def entries(self, indexes: Sequence[str], ledger: int | None = None) -> list[Json | None]:
        """In one round trip's time. Name a ledger if they must all be from the same one."""
        at = ledger or "validated"
        calls = [request("ledger_entry", index=index, ledger_index=at) for index in indexes]
        return [
            None if lacks(answer, "entryNotFound") else read(read(answer, Json).get("node"), Json)
            for answer in await self.rpc.batch(calls)
        ]

    async def hook_state(
        self, address: str, namespace: bytes, key: bytes, ledger: int | None = None
    ) -> bytes | None:
        entry = await self.entry(ids.hook_state_id(address, key, namespace), ledger)
        return bytes.fromhex(read(entry, _State).HookStateData) if entry else None

    async def namespace(
        self, address: str, namespace: bytes, ledger: int | None = None
    ) -> dict[bytes, bytes]:
        """All of a Hook's state, by its keys of 32 bytes."""
        params = {"account": address, "namespace_id": ids.to_hex(namespace)}
        found = await self._listed("account_namespace", "namespace_entries", ledger, params)
        states = read(found, list[_State])
        return {bytes.fromhex(s.HookStateKey): bytes.fromhex(s.HookStateData) for s in states}

    async def objects(
        self, address: str, kind: str | None = None, ledger: int | None = None
    ) -> list[Json]:
        """What the account owns. `kind` is a node's filter, such as `uri_token` or `state`."""
        params = {"account": address, "type": kind}
        return await self._listed("account_objects", "account_objects", ledger, params)

    async def _listed(self, method: str, name: str, ledger: int | None, params: Json) -> list[Json]:
        found: list[Json] = []
        params = params | {"limit": 400, "ledger_index": ledger or "validated"}
        async for page in self._pages(method, params, ["ledger_index"]):
            found += read(page.get(name), list[Json])
        return found

    async def history(
        self, address: str, first: int = -1, last: int = -1, *, oldest_first: bool = False
    ) -> AsyncGenerator[Outcome]:
        """As far back as the node keeps it. Pages are fetched as they are needed."""
        span = {"ledger_index_min": first, "ledger_index_max": last}
        params = span | {"account": address, "forward": oldest_first, "limit": 200}
        async for page in self._pages("account_tx", params, list(span)):
            for item in read(page.get("transactions"), list[Json]):
                if item.get("validated") is True:
                    yield outcome_of(item.get("tx"), item.get("meta"))

    async def _pages(self, method: str, params: Json, pins: list[str]) -> AsyncIterator[Json]:
        for number in range(_MAX_PAGES):
            absent = () if number else ("actNotFound", "namespaceNotFound")
            if not (page := await self.call(method, *absent, **params)):
                return
            yield page
            if (marker := page.get("marker")) is None:
                return
            if marker == params.get("marker"):
                raise malformed()
            params = params | {pin: read(page.get(pin), int) for pin in pins} | {"marker": marker}
        raise CorralError(
            "too_much_data",
            f"The node's list goes on past {_MAX_PAGES} pages, which is more than Corral reads. "
            "Check the address, or choose another node.",
        )

    async def transaction(self, tx_hash: str) -> Outcome | None:
        """None until it is validated, which is no proof that it never will be."""
        return validated(await self.call("tx", "txnNotFound", transaction=tx_hash))

    async def emissions(self, parent: Outcome) -> list[Emission]:
        """Where each transaction that `parent` emitted stands now."""
        if not parent.emitted:
            return []
        calls = [request("tx", transaction=tx_hash) for tx_hash in parent.emitted]
        info, *answers = await self.rpc.batch([request("server_info"), *calls])
        # With ledgers to spare, since the node may have answered `tx` a moment earlier.
        last = parent.ledger + _EMISSION_LEDGERS + 3
        over = read(read(info, Json).get("info"), Server).holds(parent.ledger, last)
        found = [None if lacks(answer, "txnNotFound") else validated(answer) for answer in answers]
        return [
            Emission(tx_hash, outcome, over and not outcome)
            for tx_hash, outcome in zip(parent.emitted, found, strict=True)
        ]

    async def follow(self, parent: Outcome, seconds: float = 60) -> list[Emission]:
        """`emissions`, once each has landed or lapsed, or when the time is up."""
        found = [Emission(tx_hash, None) for tx_hash in parent.emitted]
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    with suppress(CorralError):
                        found = await self.emissions(parent)
                    if all(one.outcome or one.lapsed for one in found):
                        break
                    await self.pause()
        return found

    async def pause(self) -> None:
        """Between two looks at something that a new ledger may change."""
        await asyncio.sleep(self.network.block_seconds / 4)

    async def close(self) -> None:
        await self.rpc.close()
