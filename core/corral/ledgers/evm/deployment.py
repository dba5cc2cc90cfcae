"""Where the factory is on a chain, and putting it there."""

from functools import cache
from pathlib import Path

import rlp
from eth_abi.abi import encode
from eth_utils.crypto import keccak

from corral.keys.evm import EvmKey
from corral.keys.owner import OwnerKeys
from corral.ledgers.evm.account import transact
from corral.ledgers.evm.contracts import Transaction, contract
from corral.ledgers.evm.fees import ASK_PRICE, going_price
from corral.ledgers.evm.rpc import Quantity, Rpc, read
from corral.ledgers.evm.wallet_codec import checksummed

FACTORY = contract("factory")
DEPLOY_GAS = 5_500_000
# The CREATE2 deployer that most EVM chains have, all four presets among them.
_SHARED_DEPLOYER = "0x4e59b44847b379578588920cA78FbF26c0B4956C"
_SALT = bytes(32)
_BLUEPRINT_MARK = b"\xfe\x71\x00"  # ERC-5202: the creation code follows it


@cache
def creation_code() -> bytes:
    blueprints = [contract("wallet").code, contract("side").code]
    return FACTORY.code + encode(["bytes", "bytes"], blueprints)


def _created(by: str, nonce: int) -> str:
    return checksummed(keccak(rlp.encode([bytes.fromhex(by[2:]), nonce]))[12:])


def _created2(by: str, salt: bytes, code: bytes) -> str:
    return checksummed(keccak(b"\xff" + bytes.fromhex(by[2:]) + salt + keccak(code))[12:])


def shared_address() -> str:
    return _created2(_SHARED_DEPLOYER, _SALT, creation_code())


def wallet_address(factory: str, owner: str, salt: bytes) -> str:
    """Worked out here, since the owner is about to fund it and a node could name any address."""
    code = contract("wallet").code.partition(_BLUEPRINT_MARK)[2]
    arguments = encode(["address", "address"], [owner, _created(factory, 2)])
    return _created2(
        factory, keccak(encode(["address", "bytes32"], [owner, salt])), code + arguments
    )


def _own_deployer(keys: OwnerKeys) -> tuple[EvmKey, str]:
    """For a chain without the shared deployer: a key whose first transaction deploys the factory.

    The words give the key, and so the address.
    """
    key = EvmKey(keys.derive("factory", keccak(creation_code()).hex()))
    return key, _created(key.address, 0)


async def has_code(rpc: Rpc, *addresses: str) -> list[bool]:
    codes = await rpc.batch([("eth_getCode", [address, "latest"]) for address in addresses])
    return [read(code, str) != "0x" for code in codes]


async def find(rpc: Rpc, keys: OwnerKeys) -> str | None:
    places = [*(_own_deployer(each)[1] for each in (*keys.former, keys)), shared_address()]
    found = await has_code(rpc, *places)
    return next((place for place, there in zip(places, found, strict=True) if there), None)


async def deploy(rpc: Rpc, keys: OwnerKeys, home: Path) -> str:
    if (await has_code(rpc, _SHARED_DEPLOYER))[0]:
        await transact(rpc, keys.evm, home, Transaction(_SHARED_DEPLOYER, _SALT + creation_code()))
        return shared_address()
    key, address = _own_deployer(keys)
    *price, balance = await rpc.batch([*ASK_PRICE, ("eth_getBalance", [key.address, "latest"])])
    short = 3 * DEPLOY_GAS * going_price(price).most - read(balance, Quantity)
    if short > 0:
        await transact(rpc, keys.evm, home, Transaction(key.address, value=short))
    await transact(rpc, key, home, Transaction(None, creation_code()))
    return address
