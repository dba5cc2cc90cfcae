"""The owner's own networks, nodes and tokens."""

import re
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec.structs import replace

from corral.ledgers import loader
from corral.model.addresses import parse_address
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.networks import (
    LEZ,
    MAX_ASSETS,
    PRESETS,
    XAHAU,
    Network,
    lez_network,
    network_key,
    node_host,
    xahau_network,
)
from corral.model.text import parse_name, quoted
from corral.owner import fleet_record, wallets
from corral.owner.context import Owner, finishing

_MAX_DECIMALS = 30
_MAX_NODE = 2048
_DEVELOPMENT_CHAINS = 1337, 31337, 131277322940537  # geth's, anvil's and eth-tester's


def parse_node(text: str) -> str:
    node = text.strip()
    try:
        parts = urlsplit(node if len(node) <= _MAX_NODE else "")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return node
    except ValueError:
        pass
    raise CorralError(
        "bad_node", "A node's address starts with https:// or http://. Copy it from its provider."
    )


def _parse_symbol(text: str) -> str:
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9.+_-]{0,11}", text.strip()):
        return text.strip()
    raise CorralError(
        "bad_symbol",
        f"{quoted(text)} will not do as a symbol. Give one of up to 12 Latin letters and digits.",
    )


def on_loopback(nodes: Sequence[str]) -> bool:
    return all(urlsplit(node).hostname in ("127.0.0.1", "::1", "localhost") for node in nodes)


def _new(owner: Owner, label: str, ledger: str, chain_id: int, nodes: Sequence[str]) -> Network:
    """A node on this computer may be a stand-in with a preset's id, and so a network of its own.

    It may as well be a full node or a tunnel, so only its chain id says that its money is play.
    """
    local, name = on_loopback(nodes), network_key(label)
    play = local and ledger != XAHAU and chain_id in _DEVELOPMENT_CHAINS
    for other in owner.store.networks().values():
        if (other.ledger, other.chain_id) != (ledger, chain_id):
            continue
        if ledger == LEZ:
            message = f"Corral keeps one LEZ network, and has {other.name}. Use that name."
            raise CorralError("network_exists", message)
        preset = any(each.name == other.name for each in PRESETS)
        if not (local and preset) or on_loopback(other.nodes):
            raise CorralError(
                "network_exists",
                f"Chain {chain_id} is already here as {other.name}. Use that name to give it "
                "this node.",
            )
        play = other.testnet
    if ledger == LEZ:
        return lez_network(name, label)
    if ledger == XAHAU:
        return xahau_network(name, label, chain_id, (), testnet=play)
    return Network(name=name, label=label, chain_id=chain_id, nodes=(), testnet=play)


@finishing
async def add(
    owner: Owner,
    name: str,
    nodes: Sequence[str],
    *,
    chain_id: int | None = None,
    coin: str | None = None,
    testnet: bool | None = None,
    confirmations: int | None = None,
    block_seconds: float | None = None,
    fee_cap: str | None = None,
    xahau: bool = False,
    lez: bool = False,
) -> Network:
    """Add a network, or change a known one. What is left out stays as it was."""
    owner.keys.need_owner()
    label, urls = parse_name(name), tuple(parse_node(node) for node in nodes)
    known = owner.store.networks().get(network_key(label))
    if not urls and not known:
        raise CorralError("bad_node", "A new network needs the address of a node.")
    ledger = XAHAU if xahau else LEZ if lez else known.ledger if known else "evm"
    if known and known.ledger != ledger:
        kind = "Xahau" if xahau else "LEZ"
        message = f"{known.label} is not a {kind} network. Use another name."
        raise CorralError(f"not_{ledger}", message)
    if ledger == LEZ and (len(urls) > 1 or coin or fee_cap or confirmations not in (None, 1)):
        message = "LEZ has one sequencer, and no coin, fees or confirmations to choose."
        raise CorralError("bad_network", f"{message} Give only its name and that address.")
    if coin and ledger == XAHAU:
        raise CorralError("bad_network", "A Xahau network's coin is XAH. Leave the coin out.")
    expected = known.chain_id if known else chain_id
    for url in urls:
        found = await loader.chain_id(url, ledger)
        if expected not in (None, found) or chain_id not in (None, found):
            raise CorralError(
                "wrong_chain",
                f"The node at {node_host(url)} serves chain {found}, not chain "
                f"{expected if expected != found else chain_id}. Nothing was saved. Check its URL.",
            )
        expected = found
    assert expected is not None
    network = known or _new(owner, label, ledger, expected, urls)
    native = replace(network.coin, symbol=_parse_symbol(coin)) if coin else network.coin
    network = replace(
        network,
        nodes=urls or network.nodes,
        assets=(native, *network.assets[1:]),
        testnet=network.testnet if testnet is None else testnet,
        confirmations=network.confirmations if confirmations is None else confirmations,
        block_seconds=network.block_seconds if block_seconds is None else block_seconds,
        fee_cap=native.parse(fee_cap) if fee_cap else network.fee_cap,
    )
    if not 1 <= network.confirmations <= 1000 or not 0.05 <= network.block_seconds <= 600:
        raise CorralError(
            "bad_network", "Give 1 to 1000 confirmations, and blocks of 0.05 to 600 seconds."
        )
    network.require_safe()
    await _save(owner, network)
    return network


def remove(owner: Owner, name: str) -> None:
    """Drop a custom network that no wallet is on, or put an unused preset back as it was."""
    owner.keys.need_owner()
    network, store = owner.network(name), owner.store
    if user := next((agent for agent in store.agents() if agent.wallet(network.name)), None):
        raise CorralError(
            "network_in_use", f"{user.name} has a wallet on {network.label}. Remove it first."
        )
    store.save_network(network.name, None)
    if store.settings.network not in store.networks():
        store.save_settings(replace(store.settings, network=PRESETS[0].name))


@finishing
async def add_token(owner: Owner, network_name: str, address: str, symbol: str = "") -> Asset:
    """Its decimals, and its symbol unless one is given, are read from the chain once.

    On Xahau, `address` is a currency and its issuer: `EVR.rEvernode…`.
    """
    owner.keys.need_owner()
    custody = await owner.custody(network_name)
    network = custody.network
    if network.ledger == LEZ:
        await custody.token(address)  # which says why there are none
    on_xahau = network.ledger == XAHAU
    address = (await custody.token(address)).id if on_xahau else parse_address(address)
    if known := network.asset_by_id(address):
        raise CorralError("token_exists", f"That token is already listed, as {known.symbol}.")
    if len(network.assets) >= MAX_ASSETS:
        raise CorralError("too_many_tokens", f"A network lists {MAX_ASSETS} assets at most.")
    token = await custody.token(address)
    token = replace(token, symbol=_parse_symbol(symbol.strip() or token.symbol))
    if token.decimals > _MAX_DECIMALS:
        raise CorralError("not_a_token", f"That token claims {token.decimals} decimal places.")
    if any(asset.symbol.casefold() == token.symbol.casefold() for asset in network.assets):
        raise CorralError(
            "symbol_taken",
            f"{network.label} already has a {token.symbol}, at another address. If you trust "
            "this token, give it a symbol of its own.",
        )
    await _save(owner, replace(network, assets=(*network.assets, token)))
    for agent in owner.store.agents():
        if agent.wallet(network.name):
            with suppress(CorralError):  # the window, or `corral memory sync`, tries again
                await fleet_record.record_tokens(owner, agent.id)
    for agent in owner.store.agents() if on_xahau else ():
        if agent.wallet(network.name):  # any change sets the trust lines that a treasury lacks
            await wallets.change(owner, agent.id, network.name, [])
    return token


async def _save(owner: Owner, network: Network) -> None:
    owner.store.save_network(network.name, network)
    users = [agent for agent in owner.store.agents() if agent.wallet(network.name)]
    await owner.links.visit(users, 3)
    for agent in users:
        if owner.agent(agent.id).link.up:
            await owner.links.update(agent.id)
