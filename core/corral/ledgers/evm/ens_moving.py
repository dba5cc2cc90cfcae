"""Handing ENS names from the owner's old address to the new one."""

from eth_hash.auto import keccak
from eth_utils.address import to_checksum_address
from msgspec.structs import replace

from corral.ledgers.evm.ens import Directory, function, set_records
from corral.ledgers.evm.ens_names import namehash
from corral.ledgers.evm.moving import Mover
from corral.ledgers.evm.queries import has_code

_SET_OWNER = function("setOwner", "bytes32 address")
_OWNER_OF = function("ownerOf", "uint256", "address")
_TRANSFER = function("transferFrom", "address address uint256")
_WRAPPED_TRANSFER = function("safeTransferFrom", "address address uint256 uint256 bytes")


async def transfer(mover: Mover, directory: Directory, name: str) -> None:
    """`name`, and each name above it that is the old address's: any of them could take it back."""
    old, new, labels = mover.old.address, mover.new.address, name.split(".")
    for start in reversed(range(len(labels))):
        held = await directory.control(".".join(labels[start:]))
        node = namehash(held.name)
        if labels[start + 1 :] == ["eth"] and not held.wrapped:
            await _registration(mover, directory, labels[start])
        if held.owner == old.lower() and held.wrapped and directory.wrapper:
            wrapper = to_checksum_address(directory.wrapper)
            await mover.send_as_old(
                _WRAPPED_TRANSFER(wrapper, old, new, int.from_bytes(node), 1, b"")
            )
        elif held.owner == old.lower():
            await mover.send_as_old(_SET_OWNER(to_checksum_address(directory.registry), node, new))
        if held.owner in (old.lower(), new.lower()):
            (listing,) = await directory.read([held.name], ["addr"])
            if listing.records.get("addr") == old.lower():  # or payments to it would go there
                await mover.send(set_records(held.name, listing.resolver, {"addr": new}))


async def _registration(mover: Mover, directory: Directory, label: str) -> None:
    """Whoever holds the token of a .eth name can reclaim the name."""
    registrar = (await directory.control("eth")).owner
    if registrar and await has_code(mover.rpc, registrar):
        token, old = int.from_bytes(keccak(label.encode())), mover.old.address
        if (await mover.read(_OWNER_OF, registrar, token)).lower() == old.lower():
            at = to_checksum_address(registrar)
            await mover.send_as_old(_TRANSFER(at, old, mover.new.address, token))


async def retake(mover: Mover, directory: Directory, name: str, holder: str) -> None:
    """A subname of one that the new address holds. It keeps its resolver, and so its records."""
    if (held := await directory.control(name)).owner != holder.lower():
        label, _, above = name.partition(".")
        parent = await directory.control(above)
        parent = replace(parent, resolver=held.resolver or parent.resolver)
        await mover.send(directory.subname(parent, label, holder))
