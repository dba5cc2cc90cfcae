"""The key to each agent's memory on Xahau. A change here loses agents their memory."""

from corral.keys.owner import OwnerKeys
from corral.model.networks import XAHAU, Network
from corral.owner.connection import Connection
from corral.owner.records import Agent
from corral.owner.store import Store
from corral.protocol.remarks import KeepRemarks


def remarks_key(keys: OwnerKeys, network: Network, treasury: str) -> bytes:
    return keys.derive("remarks", str(network.chain_id), treasury)


async def hand_over(store: Store, keys: OwnerKeys, agent: Agent, connection: Connection) -> None:
    networks = store.networks()
    given = {
        wallet.network: remarks_key(keys, networks[wallet.network], wallet.address)
        for wallet in agent.wallets
        if networks[wallet.network].ledger == XAHAU
    }
    if given:
        await connection.call(KeepRemarks(given), keys)
