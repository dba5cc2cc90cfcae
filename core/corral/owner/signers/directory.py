"""The stronger keys' page of the fleet record, by which the words find wallets that they gave up.

Fleet records stay under the words' address whoever owns the wallet, so writing one needs no
stronger key.
"""

from eth_utils.crypto import keccak
from msgspec import DecodeError, msgpack
from msgspec.structs import replace

from corral.keys.owner import OwnerKeys
from corral.ledgers.evm.account import deadline, transact
from corral.ledgers.evm.deployment import FACTORY
from corral.ledgers.evm.memory import read_page
from corral.ledgers.evm.queries import connected
from corral.model.errors import CorralError
from corral.model.networks import Network
from corral.owner.context import Owner
from corral.owner.signers import book
from corral.owner.signers.book import Signer

_PAGE = keccak(text="corral/signers")
_PURPOSE = "fleet-record-signers"
_VERSION = b"\1"


async def _read(keys: OwnerKeys, network: Network, factory: str) -> tuple[int, list[Signer]]:
    revision, sealed = await read_page(network, factory, keys.evm.address, _PAGE)
    if not sealed:
        return revision, []
    plain = keys.open(_PURPOSE, sealed)
    try:
        if plain[:1] == _VERSION:
            return revision, msgpack.decode(plain[1:], type=list[Signer])
    except DecodeError:
        pass
    raise CorralError("data_too_new", "A newer Corral recorded your keys. Upgrade to use them.")


def _besides(known: list[Signer], others: list[Signer]) -> list[Signer]:
    return [each for each in others if not any(map(each.same, known))]


async def learn(owner: Owner, keys: OwnerKeys, network: Network, factory: str) -> None:
    _, recorded = await _read(keys, network, factory)
    if not _besides(book.signers(owner), recorded):
        return
    with owner.store.writing():
        known = book.signers(owner)
        chosen = book.for_new(owner, network)
        for signer in _besides(known, recorded):
            if chosen:  # the words write this page, and must not take new wallets from that key
                signer = replace(signer, for_new=False)
            if any(each.name.casefold() == signer.name.casefold() for each in known):
                signer = replace(signer, name=f"{signer.name} {signer.address[2:8]}")
            known.append(signer)
        book.save_signers(owner, known)


async def write(owner: Owner, network_name: str, factory: str) -> None:
    """It costs a fee only if the page lacks something. What other laptops wrote stays."""
    keys, network = owner.keys.need_owner(), owner.network(network_name)
    revision, recorded = await _read(keys, network, factory)
    ours = [each for each in book.signers(owner) if each.serves(network)]
    page = [*ours, *_besides(ours, recorded)]
    if set(page) != set(recorded):
        sealed = keys.seal(_PURPOSE, _VERSION + msgpack.encode(page))
        async with connected(network) as rpc:
            arguments = keys.evm.address, _PAGE, revision, sealed, await deadline(rpc), b""
            await transact(rpc, keys.evm, owner.home, FACTORY.set_record(factory, *arguments))
