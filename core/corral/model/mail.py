"""Where mail lives. Light to import, and free of secrets but for what a node's URL may hold."""

from msgspec import Struct

from corral.model.addresses import ZERO_ADDRESS
from corral.model.amounts import Asset
from corral.model.networks import PRESETS, Network
from corral.model.stores import StoreSpec


class ZeroG(Struct, frozen=True):
    indexer: str
    network: Network  # where storage is paid for, by the mail wallet


class MailNetwork(Struct, frozen=True, kw_only=True):
    network: Network
    registry: str
    inbox: str
    wrapper: str | None = None
    store: StoreSpec | None = None  # a folder or S3, for a fleet with no outside peers
    zero_g: ZeroG | None = None  # used where there is no `store`
    lookback: int = 200_000  # how many blocks of old mail a new mailbox reads


SEPOLIA = MailNetwork(
    network=next(network for network in PRESETS if network.name == "sepolia"),
    registry="0x00000000000C2E074eC69A0dFb2997BA6C7d2e1e",
    inbox="0x1cCD7DDb0c5F42BDB22D8893aDC5E7EA68D9CDD8",
    wrapper="0x0635513f179D50A207757E05759CbD106d7dFcE8",
    zero_g=ZeroG(
        "https://indexer-storage-testnet-turbo.0g.ai",
        Network(
            name="0g-galileo",
            label="0G Galileo",
            chain_id=16602,
            nodes=("https://evmrpc-testnet.0g.ai",),
            assets=(Asset(ZERO_ADDRESS, "0G", 18),),
            testnet=True,
            confirmations=1,
            block_seconds=1,
            fee_cap=10**16,
        ),
    ),
)
