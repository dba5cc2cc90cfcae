"""Networks and the assets that Corral knows on each."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from msgspec import Struct

from corral.model.addresses import EVM_FORM, LEZ_FORM, XAHAU_FORM, ZERO_ADDRESS, parse_address
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.text import quoted
from corral.model.untried import untried

MAX_ASSETS = 23  # the wallet reports on 24 at once, and its fee budget is one of them
ETH = Asset(ZERO_ADDRESS, "ETH", 18)
XAH = Asset("XAH", "XAH", 6)
XAHAU = "xahau"
LEZ = "lez"
LEZ_COIN = Asset("LEZ", "LEZ", 0)
LEZ_CAVEAT = (
    "No ledger enforces limits on a shielded account. Only the agent's daemon does, and whoever "
    "takes over its machine can spend everything, so this is for test networks alone. Balances "
    "and outcomes are the daemon's word."
)
ISSUED_DECIMALS = 8  # Xahau keeps 16 digits, so payments below a hundred million are exact
XAHAU_MAX_UNITS = 10**16 - 1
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
    ledger: str = "evm"  # or XAHAU, where `chain_id` is the network id, or LEZ, which has none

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

    @property
    def caveat(self) -> str:
        """What is said wherever a wallet on it is chosen or shown."""
        return f"{LEZ_CAVEAT} {untried(LEZ)}" if self.ledger == LEZ else ""

    def require_safe(self) -> None:
        if self.ledger == LEZ and not self.testnet:
            raise CorralError(
                "lez_test_only", f"{self.label} is not marked as a test network. {LEZ_CAVEAT}"
            )

    def asset_by_id(self, asset_id: str) -> Asset | None:
        return next((asset for asset in self.assets if asset.id == asset_id), None)

    def find_asset(self, text: str) -> Asset | None:
        """The asset with this symbol or address, in any letter case."""
        wanted = text.strip().casefold()
        named = (a for a in self.assets if wanted in (a.symbol.casefold(), a.id.casefold()))
        return next(named, None)

    def asset(self, text: str) -> Asset:
        if asset := self.find_asset(text):
            return asset
        known = ", ".join(asset.symbol for asset in self.assets)
        raise CorralError(
            "unknown_asset",
            f"{quoted(text)} is not an asset on {self.label}, which has {known}. "
            "The owner can add a token with `corral token add`.",
        )

    def has_form(self, address: str) -> bool:
        """Whether this looks like an address of this network's ledger."""
        form = {XAHAU: XAHAU_FORM, LEZ: LEZ_FORM}.get(self.ledger, EVM_FORM)
        return bool(re.fullmatch(form, address))

    def payee(self, text: str, wallet: str) -> str:
        """An address that `wallet` can pay without plainly losing the money."""
        if self.ledger != "evm":
            raise CorralError("not_evm", f"That needs an EVM network, and {self.label} is not one.")
        address = parse_address(text)
        if token := self.asset_by_id(address):
            raise CorralError(
                "payee_is_token",
                f"{address} is the {token.symbol} contract itself, and money sent to it is "
                "lost. Give the address of whoever is to be paid.",
            )
        return other_than(wallet, address)


def no_lez_account() -> CorralError:
    return CorralError(
        "lez_no_account",
        "Corral keeps no account of yours on LEZ, and needs none for fees. Pay the agent from your "
        "own `wallet`: `corral wallet show` gives the command.",
    )


def other_than(wallet: str, address: str) -> str:
    if address == wallet:
        raise CorralError(
            "payee_is_wallet", "That is the paying wallet's own address. Give the payee's."
        )
    return address


def network_with(asset: str, networks: Iterable[Network]) -> str | None:
    """The name of the first that has this asset."""
    return next((network.name for network in networks if network.find_asset(asset)), None)


def node_host(url: str) -> str:
    """The part of a node's URL that is safe to show."""
    return urlsplit(url).netloc.rpartition("@")[2]


def network_key(text: str) -> str:
    """`Base Sepolia`, `base_sepolia` and `base-sepolia` name the same network."""
    return "-".join(text.casefold().replace("_", " ").split())


def _usdc(address: str) -> tuple[Asset, ...]:
    return ETH, Asset(address, "USDC", 6)


def issued(currency: str, issuer: str, symbol: str = "") -> Asset:
    """A currency on Xahau. `currency` is three letters or 40 hex digits."""
    return Asset(f"{currency}.{issuer}", symbol or currency, ISSUED_DECIMALS)


def xahau_network(
    name: str, label: str, network_id: int, nodes: tuple[str, ...], *assets: Asset, testnet: bool
) -> Network:
    """A validated ledger is final there, so one confirmation is all that there is."""
    return Network(
        name=name,
        label=label,
        chain_id=network_id,
        nodes=nodes,
        assets=(XAH, *assets),
        testnet=testnet,
        confirmations=1,
        block_seconds=3.5,
        fee_cap=10**XAH.decimals,
        ledger=XAHAU,
    )


def lez_network(name: str, label: str) -> Network:
    """The Logos Execution Zone charges no fees, and its sequencer's blocks are final."""
    return Network(
        name=name,
        label=label,
        chain_id=0,
        nodes=(),
        assets=(LEZ_COIN,),
        confirmations=1,
        block_seconds=12,
        fee_cap=0,
        ledger=LEZ,
    )


DEFAULT_NETWORK = "base-sepolia"
DEFAULT_XAHAU = "xahau-testnet"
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
    xahau_network(
        DEFAULT_XAHAU,
        "Xahau Testnet",
        21338,
        ("https://xahau-test.net",),
        issued("EVR", "r9gYbjBfANRfA1JHfaCVfPPGfXYiqQvmhS"),
        testnet=True,
    ),
    xahau_network(
        "xahau",
        "Xahau",
        21337,
        ("https://xahau.network",),
        issued("EVR", "rEvernodee8dJLaFsujS6q1EiXvZYmHXr8"),
        testnet=False,
    ),
)
