"""Networks and the assets that Corral knows on each."""

from urllib.parse import urlsplit

from msgspec import Struct

from corral.model.addresses import ZERO_ADDRESS, parse_address
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.text import quoted

MAX_ASSETS = 23  # the wallet reports on 24 at once, and its fee budget is one of them
ETH = Asset(ZERO_ADDRESS, "ETH", 18)
_MILLI = 10**15


class Network(Struct, frozen=True, kw_only=True):
    name: str
    label: str
    chain_id: int
    nodes: tuple[str, ...]  # tried in order; a URL may hold an API key, so show only its host
    assets: tuple[Asset, ...] = (ETH,)  # the native coin first
    testnet: bool = False
    confirmations: int = 3
    block_seconds: float = 2
    fee_cap: int = 5 * _MILLI  # the most that one payment may burn, in native base units
    ledger: str = "evm"

    @property
    def coin(self) -> Asset:
        return self.assets[0]

    @property
    def fee_float(self) -> int:
        """What a daemon's signer keeps at hand for fees."""
        return 2 * self.fee_cap

    @property
    def fee_budget(self) -> int:
        """What a signer may draw from its wallet for fees in a day."""
        return 2 * self.fee_float

    def asset_by_id(self, asset_id: str) -> Asset | None:
        return next((asset for asset in self.assets if asset.id == asset_id), None)

    def asset(self, text: str) -> Asset:
        """The asset with this symbol or address, in any letter case."""
        wanted = text.strip().casefold()
        for asset in self.assets:
            if wanted in (asset.symbol.casefold(), asset.id.casefold()):
                return asset
        known = ", ".join(asset.symbol for asset in self.assets)
        raise CorralError(
            "unknown_asset",
            f"{quoted(text)} is not an asset on {self.label}, which has {known}. "
            "The owner can add a token with `corral token add`.",
        )

    def payee(self, text: str, wallet: str) -> str:
        """An address that `wallet` can pay without plainly losing the money."""
        address = parse_address(text)
        if token := self.asset_by_id(address):
            raise CorralError(
                "payee_is_token",
                f"{address} is the {token.symbol} contract itself, and money sent to it is "
                "lost. Give the address of whoever is to be paid.",
            )
        if address == wallet:
            raise CorralError(
                "payee_is_wallet", "That is the paying wallet's own address. Give the payee's."
            )
        return address


def node_host(url: str) -> str:
    """The part of a node's URL that is safe to show."""
    return urlsplit(url).netloc.rpartition("@")[2]


def network_key(text: str) -> str:
    """`Base Sepolia`, `base_sepolia` and `base-sepolia` name the same network."""
    return "-".join(text.casefold().replace("_", " ").split())


def _usdc(address: str) -> tuple[Asset, ...]:
    return ETH, Asset(address, "USDC", 6)


DEFAULT_NETWORK = "base-sepolia"
PRESETS = (
    Network(
        name="base-sepolia",
        label="Base Sepolia",
        chain_id=84532,
        nodes=("https://sepolia.base.org", "https://base-sepolia-rpc.publicnode.com"),
        assets=_usdc("0x036CbD53842c5426634e7929541eC2318f3dCF7e"),
        testnet=True,
        confirmations=2,
        fee_cap=_MILLI // 5,
    ),
    Network(
        name="sepolia",
        label="Sepolia",
        chain_id=11155111,
        nodes=(
            "https://ethereum-sepolia-rpc.publicnode.com",
            "https://sepolia.gateway.tenderly.co",
        ),
        assets=_usdc("0x1c7D4B196Cb0C7B01d743Fbc6116a902379C7238"),
        testnet=True,
        confirmations=2,
        block_seconds=12,
    ),
    Network(
        name="base",
        label="Base",
        chain_id=8453,
        nodes=("https://mainnet.base.org", "https://base-rpc.publicnode.com"),
        assets=_usdc("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"),
        fee_cap=_MILLI // 5,
    ),
    Network(
        name="ethereum",
        label="Ethereum",
        chain_id=1,
        nodes=("https://ethereum-rpc.publicnode.com", "https://mainnet.gateway.tenderly.co"),
        assets=_usdc("0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"),
        block_seconds=12,
    ),
)
