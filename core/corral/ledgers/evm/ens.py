"""ENS as a directory. Resolvers are asked directly, so wildcard and off-chain names are out."""

from collections.abc import Mapping, Sequence
from typing import Any

from eth_hash.auto import keccak
from eth_utils.address import to_checksum_address
from msgspec import Struct

from corral.ledgers.evm.contracts import Function, Transaction
from corral.ledgers.evm.ens_names import namehash, normalise
from corral.ledgers.evm.logs import Position, scan
from corral.ledgers.evm.rpc import Fault, Quantity, Rpc, read
from corral.model.addresses import ZERO_ADDRESS
from corral.model.errors import CorralError
from corral.model.text import quoted


def function(name: str, inputs: str = "", outputs: str = "") -> Function:
    def types(text: str) -> list[dict[str, str]]:
        return [{"type": kind, "name": ""} for kind in text.split()]

    return Function(
        {"type": "function", "name": name, "inputs": types(inputs), "outputs": types(outputs)}
    )


_OWNER = function("owner", "bytes32", "address")
_RESOLVER = function("resolver", "bytes32", "address")
_SUBNODE = function("setSubnodeRecord", "bytes32 bytes32 address address uint64")
_OWNER_OF = function("ownerOf", "uint256", "address")
_WRAPPED_SUBNODE = function(
    "setSubnodeRecord", "bytes32 string address address uint64 uint32 uint64"
)
_ADDR = function("addr", "bytes32", "address")
_TEXT = function("text", "bytes32 string", "string")
_SET_ADDR = function("setAddr", "bytes32 address")
_SET_TEXT = function("setText", "bytes32 string string")
_MULTICALL = function("multicall", "bytes[]")


class Listing(Struct, frozen=True):
    """A name's records at one block. Those that are not set are left out."""

    name: str
    resolver: str | None
    block: int
    records: dict[str, str]


class Control(Struct, frozen=True):
    """Who may change a name. Addresses are in lower case."""

    name: str
    owner: str | None
    wrapped: bool
    resolver: str | None


def _address(call: Function, answer: Any) -> str | None:
    address: str = call.result(answer)[0].lower()
    return None if address == ZERO_ADDRESS else address


def _record(key: str, answer: Any) -> str | None:
    """Anyone can name any resolver: one that reverts or talks nonsense just has no record."""
    if isinstance(answer, Fault) and not answer.reverted:
        read(answer, str)
    try:
        return _address(_ADDR, answer) if key == "addr" else str(_TEXT.result(answer)[0])
    except CorralError:
        return None


def set_records(name: str, resolver: str | None, records: Mapping[str, str]) -> Transaction:
    """One transaction, from the name's owner. The key `addr` is the address; others are texts."""
    node = namehash(normalise(name))
    if not resolver:
        raise CorralError(
            "no_resolver", f"{quoted(name)} has no resolver in ENS. Register it or give it one."
        )
    calls = [
        _SET_ADDR(resolver, node, value) if key == "addr" else _SET_TEXT(resolver, node, key, value)
        for key, value in records.items()
    ]
    return _MULTICALL(to_checksum_address(resolver), [call.data for call in calls])


class Directory:
    def __init__(self, rpc: Rpc, registry: str, wrapper: str | None = None) -> None:
        self.rpc = rpc
        self.registry = registry.lower()
        self.wrapper = wrapper and wrapper.lower()

    async def read(
        self, names: Sequence[str], keys: Sequence[str], block: int | None = None
    ) -> list[Listing]:
        """`names` are normalised. Every record is from one block: the newest, unless given."""
        nodes, at = list(map(namehash, names)), "latest" if block is None else hex(block)
        *found, head = await self.rpc.batch(
            [*(_RESOLVER(self.registry, node).call(at) for node in nodes), ("eth_blockNumber", [])]
        )
        block = int(read(head, Quantity)) if block is None else block
        resolvers = [_address(_RESOLVER, answer) for answer in found]
        calls = [
            _ADDR(resolver, node) if key == "addr" else _TEXT(resolver, node, key)
            for node, resolver in zip(nodes, resolvers, strict=True)
            if resolver
            for key in keys
        ]
        answers = iter(await self.rpc.batch([call.call(hex(block)) for call in calls]))
        listings = []
        for name, resolver in zip(names, resolvers, strict=True):
            values = {key: _record(key, next(answers)) for key in keys if resolver}
            listings.append(Listing(name, resolver, block, {k: v for k, v in values.items() if v}))
        return listings

    async def writes(self, listing: Listing, key: str, since: int) -> list[Position]:
        """When a text record was written, from block `since` up to the listing's."""
        topics = [None, "0x" + namehash(listing.name).hex(), "0x" + keccak(key.encode()).hex()]
        spans = scan(
            self.rpc, {"address": listing.resolver, "topics": topics}, since, listing.block
        )
        return [log.position async for logs, _ in spans for log in logs]

    async def control(self, name: str) -> Control:
        name = normalise(name)
        node = namehash(name)
        held, resolver = await self.rpc.batch(
            [_OWNER(self.registry, node).call(), _RESOLVER(self.registry, node).call()]
        )
        owner = _address(_OWNER, held)
        if wrapped := owner is not None and owner == self.wrapper:
            call = _OWNER_OF(owner or "", int.from_bytes(node)).call()
            owner = _address(_OWNER_OF, await self.rpc.one(call))
        return Control(name, owner, wrapped, _address(_RESOLVER, resolver))

    def subname(self, parent: Control, label: str, owner: str) -> Transaction:
        """From the parent's owner. No fuse is burnt, so the parent can always take it back."""
        node, resolver, label = namehash(parent.name), parent.resolver, normalise(label)
        if "." in label:
            raise CorralError("bad_ens_name", f"{quoted(label)} has a dot. Give one word.")
        if not resolver:
            raise CorralError("no_resolver", f"{parent.name} has no resolver in ENS. Give it one.")
        if parent.wrapped and self.wrapper:
            return _WRAPPED_SUBNODE(
                to_checksum_address(self.wrapper), node, label, owner, resolver, 0, 0, 0
            )
        return _SUBNODE(
            to_checksum_address(self.registry), node, keccak(label.encode()), owner, resolver, 0
        )

    async def claim(
        self, name: str, owner: str, records: Mapping[str, str], *, retake: bool = False
    ) -> list[Transaction]:
        """What `owner` has to send, in order, to hold `name` with these records.

        A subname that someone else holds is taken only with `retake`.
        """
        held, steps = await self.control(name), []
        resolver = held.resolver
        if held.owner != owner.lower() or not resolver:
            label, _, above = held.name.partition(".")
            parent = await self.control(above) if above else held
            if parent.owner != owner.lower():
                raise CorralError(
                    "not_your_name",
                    f"{owner} does not own {parent.name} in ENS. Choose a name under one it owns.",
                )
            if held.owner not in (None, parent.owner) and not retake:
                raise CorralError("name_taken", f"{held.name} is someone else's. Choose another.")
            steps.append(self.subname(parent, label, owner))
            resolver = parent.resolver
        return [*steps, set_records(held.name, resolver, records)] if records else steps
