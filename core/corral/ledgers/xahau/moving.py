"""Putting an owner's accounts on one Xahau network under new words. Their addresses stay.

Each account is given a key from the new words, and its master key is then disabled.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

from corral.keys.lineage import Accounts
from corral.keys.owner import OwnerKeys
from corral.keys.xahau import Listed, StandIn
from corral.ledgers.xahau import cluster_hooks, cluster_state, ids, installing, rekeying
from corral.ledgers.xahau import treasury_codec as hook
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.reading import Fields, Ledger
from corral.ledgers.xahau.remarks_format import remarks_of
from corral.ledgers.xahau.signing import Key
from corral.model.errors import CorralError

_MASTER_DISABLED, _DISABLE_MASTER = 0x100000, 4
_ROUNDS = 6
_FEE_ROOM = 100_000
_PART, _PARTS = 256, 16  # of the former words, as Remarks


def _part_name(number: int) -> bytes:
    return b"corral/former/%d" % number


async def recorded_lineage(client: Client, keys: OwnerKeys) -> bytes:
    """It lies on the one account that the new words find by themselves."""
    held = remarks_of(await client.entry(ids.account_root_id(keys.xahau.key().address)))
    return b"".join(held[name].value for name in map(_part_name, range(_PARTS)) if name in held)


async def count_accounts(client: Client, old: OwnerKeys) -> Accounts | None:
    """None if those words have no account here."""
    keys = old.xahau_on(client.network.chain_id)

    async def how_many(kind: str, exists: Callable[[str], Awaitable[object]]) -> int:
        for number in count():
            if not await exists(keys.key(f"{kind}/{number}").address):
                return number
        raise AssertionError

    async def is_cluster(address: str) -> object:
        return await client.hook_state(address, cluster_hooks.NAMESPACE, cluster_state.CLUSTER_KEY)

    if not await client.account(keys.key().address):
        return None
    return Accounts(
        await how_many("treasury", client.account),
        await how_many("registry", client.account),
        await how_many("cluster", is_cluster),
    )


class Mover:
    """Each method looks at the ledger first, and sends only what is still missing."""

    def __init__(self, client: Client, keys: OwnerKeys, home: Path) -> None:
        self._client, self._keys, self._home = client, keys, home
        self.new = keys.xahau_on(client.network.chain_id)
        self._old = keys.former[-1].xahau_on(client.network.chain_id)

    async def _do(self, key: Key, tx: dict[str, Any]) -> None:
        with closing(Account(self._client, key, self._home)) as account:
            await account.do(tx)

    async def _spare(self, address: str, entries: int = 0) -> None:
        """See to it that an account can pay a few fees, and own this many more things."""
        ledger = await Ledger.latest(self._client)
        wanted = _FEE_ROOM + entries * ledger.entry_reserve
        if (short := wanted - await ledger.spare(address)) > _FEE_ROOM // 2:
            with closing(Account(self._client, self.new.key(), self._home)) as main:
                await main.give(address, short)

    async def _holds(self, ledger: Ledger, key: Key, root: Fields) -> bool:
        if isinstance(key, Listed):
            return key.key.address in await rekeying.listed(ledger, key.address)
        if isinstance(key, StandIn):
            return bool(root.get("RegularKey") == key.key.address)
        return not root.get("Flags", 0) & _MASTER_DISABLED

    async def secure(self, purpose: str) -> bool:
        """False if neither the old words nor the new can sign for this account any more."""
        old, new = self._old.key(purpose), self.new.key(purpose)
        assert isinstance(new, StandIn)
        if not await self._client.account(new.address):  # an identity that was never opened
            await self._spare(new.address, 1)
        # The old words can act until the last of this, so look again until nothing is left to do.
        for _ in range(_ROUNDS):
            ledger = await Ledger.latest(self._client)
            root = await ledger.account(new.address) or {}
            if not await self._holds(ledger, new, root):
                if not await self._holds(ledger, old, root):
                    return False
                await self._let_in(ledger, old, new)
            elif not root.get("Flags", 0) & _MASTER_DISABLED:
                await self._do(self._master(purpose), _disabling())
            elif undo := await self._leftovers(ledger, purpose, new):
                for tx in undo:
                    await self._do(new, tx)
            else:
                return True
        raise CorralError(
            "account_contested",
            f"Someone else keeps changing the account {new.address}. Withdraw, or try again.",
        )

    async def _let_in(self, ledger: Ledger, old: Key, new: StandIn) -> None:
        if isinstance(new, Listed):
            await self._spare(new.address, not await rekeying.listed(ledger, new.address))
            await self._do(old, rekeying.listing(new))
        else:
            await self._do(old, {"TransactionType": "SetRegularKey", "RegularKey": new.key.address})

    def _master(self, purpose: str) -> Key:
        """Only the master key can disable itself."""
        masters = (each.xahau.key(purpose) for each in self._keys.former)
        return next(key for key in masters if key.address == self.new.key(purpose).address)

    async def _leftovers(self, ledger: Ledger, purpose: str, new: StandIn) -> list[dict[str, Any]]:
        """What undoes the ways in which the old words may have arranged to go on acting."""
        undo = await rekeying.authorities(ledger, new)
        if purpose.startswith(("treasury", "registry")):  # whose Hook is ours
            undo = [tx for tx in undo if tx["TransactionType"] != "SetHook"]
        if not isinstance(new, Listed):  # an identity's offers are its daemon's business
            undo += await rekeying.claims(self._client, ledger, new.address)
        return undo

    async def is_genuine(self, treasury: str) -> bool:
        entries = await self._client.entries(installing.evidence(treasury, "treasury"))
        return installing.runs_alone(entries, "treasury", hook.NAMESPACE, ids.hook_on("Invoke"))

    async def replace_approver(self, number: int, device: str) -> bool:
        """Whether it had to. This voids every approval, and of the devices only `device` stays."""
        key, approver = self.new.treasury(number), bytes.fromhex(self.new.approver.public)
        config = await (await Ledger.latest(self._client)).config(key.address)
        if not config or config.approver == approver:
            return False
        state = await self._client.namespace(key.address, hook.NAMESPACE) if not number else {}
        for other in _devices(state):
            if other != hook.device_key(device):
                await self._do(key, hook.invoke(None, "M", {b"device": other[1:]}))
        await self._do(key, hook.invoke(None, "M", {b"approver": approver}))
        return True

    async def record_lineage(self, sealed: bytes) -> None:
        key, parts = self._keys.xahau.key(), list[dict[str, str]]()
        await self._spare(key.address)
        for start in range(0, len(sealed), _PART):  # it only grows, so no part is left over
            name, value = _part_name(start // _PART), sealed[start : start + _PART]
            parts.append({"RemarkName": ids.to_hex(name), "RemarkValue": ids.to_hex(value)})
        where = {"TransactionType": "SetRemarks", "ObjectID": ids.account_root_id(key.address)}
        await self._do(key, where | {"Remarks": [{"Remark": part} for part in parts]})


def _disabling() -> dict[str, Any]:
    return {"TransactionType": "AccountSet", "SetFlag": _DISABLE_MASTER}


def _devices(state: dict[bytes, bytes]) -> Iterator[bytes]:
    keys = (key.lstrip(b"\0") for key in state)
    return (key for key in keys if len(key) == 21 and key[:1] == b"D")
