"""Evernode's list of hosts, which is the Hook state of its governor. Numbers are little-endian."""

import asyncio
import struct
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple, Self

from corral.ledgers.xahau.addresses import account_id, address_of
from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.xfl import from_xfl
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.networks import issued

NAMESPACE = bytes.fromhex("01EAF09326B4911554384121FF56FA8FECC215FDDE2EC35D9E59F2C53EC665A0")
GOVERNORS = {
    21337: "rBvKgF3jSZWdJcwSsmoJspoXLLDVLDp6jg",
    21338: "rUZXZuqhjRP2ouHTmBncp2pmntt2WmNo9c",
}
_HOST, _HARDWARE = b"EVR\3" + bytes(8), b"EVR\2"
_RECORD = struct.Struct("<32s2s50xIIQ3s")  # what even the oldest records have
_SIZES = struct.Struct("<60xH6xII")
_REPUTATION_AT, _PRICE_AT = 125, 135


def setting_key(number: int) -> bytes:
    return b"EVR\1" + number.to_bytes(28)


_SETTINGS = setting_key(1), setting_key(3), setting_key(6), b"EVR3" + bytes(28)


class HostRecord(NamedTuple):
    """All of it but the reputation is the host's own claim. Sizes are of the whole machine."""

    address: str
    country: str
    instances: int
    taken: int
    heartbeat: int
    version: tuple[int, ...]  # of its software
    reputation: int | None  # out of 255
    price: Decimal | None  # of a moment
    cores: int
    memory_mb: int
    disk_mb: int


def _hardware_key(record: bytes) -> bytes:
    return _HARDWARE + record[4:32]


def read_host(address: str, record: bytes, hardware: bytes) -> HostRecord | None:
    """None for a record that makes no sense, so that one host cannot spoil the list."""
    with suppress(struct.error, CorralError):
        _, country, instances, taken, heartbeat, version = _RECORD.unpack_from(record)
        reputation = record[_REPUTATION_AT] if len(record) > _REPUTATION_AT else None
        price = from_xfl(int.from_bytes(record[_PRICE_AT:][:8], "little"))
        cores, memory_mb, disk_mb = _SIZES.unpack_from(hardware)
        return HostRecord(
            address=address,
            country=country.decode() if country.isalpha() else "",
            instances=instances,
            taken=taken,
            heartbeat=heartbeat,
            version=tuple(version),
            reputation=reputation,
            price=price if price > 0 else None,
            cores=cores,
            memory_mb=memory_mb,
            disk_mb=disk_mb,
        )
    return None


class Governor(NamedTuple):
    client: Client
    address: str
    evr: Asset
    moment_seconds: int
    heartbeat_moments: int
    base_time: int
    base_moment: int

    @classmethod
    async def read(cls, client: Client, address: str = "") -> Self:
        network = client.network
        address = address or GOVERNORS.get(network.chain_id, "")
        keys = _SETTINGS if address else ()
        states = await asyncio.gather(*(client.hook_state(address, NAMESPACE, key) for key in keys))
        try:
            issuer, *rest = (state or b"" for state in states)
            numbers = struct.unpack_from("<HHQI", b"".join(rest))
            if len(issuer) != 20 or not numbers[0]:
                raise ValueError
        except (ValueError, struct.error):
            raise CorralError(
                "no_evernode",
                f"Evernode was not found on {network.label}. Check the network, and the address "
                "of its governor.",
            ) from None
        # The node's word alone must not choose which of the owner's currencies is paid.
        named = issued("EVR", address_of(issuer)).id
        if not (evr := network.asset_by_id(named)):
            raise CorralError(
                "unknown_asset",
                f"Evernode on {network.label} takes a currency that Corral does not know there. "
                f"If it is the right one, add it with `corral token add {named}`.",
            )
        return cls(client, address, evr, *numbers)

    def moment(self, time: int) -> int:
        return self.base_moment + (time - self.base_time) // self.moment_seconds

    def start_of(self, moment: int) -> int:
        return self.base_time + (moment - self.base_moment) * self.moment_seconds

    def moments_in(self, seconds: int) -> int:
        return -(-seconds // self.moment_seconds)

    def is_active(self, host: HostRecord, now: int) -> bool:
        return host.heartbeat >= self.start_of(self.moment(now) - self.heartbeat_moments)

    async def active_hosts(self) -> list[HostRecord]:
        ledger, now = await self.client.clock()
        state = await self.client.namespace(self.address, NAMESPACE, ledger)
        hosts = (
            read_host(address_of(key[12:]), record, state.get(_hardware_key(record), b""))
            for key, record in state.items()
            if key.startswith(_HOST) and len(key) == 32
        )
        return [host for host in hosts if host and self.is_active(host, now)]

    async def active_host(self, address: str) -> HostRecord | None:
        ledger, now = await self.client.clock()

        async def state(key: bytes) -> bytes:
            return await self.client.hook_state(self.address, NAMESPACE, key, ledger) or b""

        record = await state(_HOST + account_id(address))
        host = read_host(address, record, await state(_hardware_key(record)))
        return host if host and self.is_active(host, now) else None
