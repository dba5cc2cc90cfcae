"""What Corral knows of Xahau's public networks. A network's `chain_id` is its NetworkID."""

from corral.model.amounts import Asset
from corral.model.networks import Network

EPOCH = 946_684_800  # the Unix time from which the ledger counts
XAH = Asset("XAH", "XAH", 6)
MAINNET_EVR_ISSUER = "rEvernodee8dJLaFsujS6q1EiXvZYmHXr8"


def xahau_network(
    name: str, label: str, network_id: int, *nodes: str, testnet: bool = True
) -> Network:
    return Network(
        name=name,
        label=label,
        chain_id=network_id,
        nodes=nodes,
        assets=(XAH,),
        testnet=testnet,
        confirmations=1,  # a validated ledger is final
        block_seconds=4,
        fee_cap=200_000,  # three Hooks of the greatest cost; installing one needs its own cap
        ledger="xahau",
    )


MAINNET = xahau_network("xahau", "Xahau", 21337, "https://xahau.network", testnet=False)
TESTNET = xahau_network("xahau-testnet", "Xahau Testnet", 21338, "https://xahau-test.net")
DEFAULT = TESTNET
