"""The owner's accounts on Xahau, and what its treasuries need beyond an EVM wallet."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from corral.keys.evm import signer_of
from corral.ledgers.interface import SetRegularKey, quietly
from corral.model.addresses import ZERO_ADDRESS
from corral.model.changes import Change, SetSigner
from corral.model.errors import CorralError
from corral.model.limits import WalletView
from corral.model.networks import DEFAULT_XAHAU, XAHAU, Network
from corral.model.spends import Payment
from corral.owner.context import Owner
from corral.owner.records import Wallet
from corral.protocol.xahau import RegularKey, ShowRegularKey, claim

if TYPE_CHECKING:
    from corral.ledgers.xahau.account import Account
    from corral.ledgers.xahau.custody import XahauCustody
    from corral.owner.connection import Connection

_ADDRESS = "xahau_address"


def network_named(owner: Owner, name: str | None = None) -> Network:
    """Without a name: the Xahau network that the owner's agents are on, or else the testnet."""
    if not name:
        store = owner.store
        used = [store.settings.network, *(w.network for a in store.agents() for w in a.wallets)]
        name = next((each for each in used if owner.network(each).ledger == XAHAU), DEFAULT_XAHAU)
    if (network := owner.network(name)).ledger != XAHAU:
        raise CorralError("not_xahau", f"{network.label} is not a Xahau network. Choose one.")
    return network


def treasury(owner: Owner, agent_id: str, network: str | None = None) -> Wallet:
    """The agent's treasury on that network, or else its first."""
    on_xahau = (
        wallet.network
        for wallet in owner.agent(agent_id).wallets
        if owner.network(wallet.network).ledger == XAHAU
    )
    return owner.wallet(agent_id, network_named(owner, network or next(on_xahau, None)).name)


async def custody(owner: Owner, network: str | None = None) -> "XahauCustody":
    """Its `client` reads the ledger, with the vault locked too."""
    return cast("XahauCustody", await owner.custody(network_named(owner, network).name))


async def account(owner: Owner, network: str | None, purpose: str = "") -> "Account":
    """An account that the words give. Without a purpose, the owner's main account."""
    keys, held = owner.keys.need_owner(), await custody(owner, network)
    return held.account(held.keys(keys).key(purpose))


async def identity(owner: Owner, agent_id: str, network: str | None = None) -> "Account":
    """An agent's identity, under the owner's key."""
    keys, wallet = owner.keys.need_owner(), treasury(owner, agent_id, network)
    held = await custody(owner, wallet.network)
    return held.account(held.keys(keys).identity(wallet.address), wallet.address)


def address(owner: Owner, network: str | None = None) -> str:
    """Of the main account. Once it has been worked out, it is known with the vault locked too.

    It differs between networks only after a move to new words.
    """
    chain_id, store = network_named(owner, network).chain_id, owner.store
    known = store.fact(here := f"{_ADDRESS}/{chain_id}", str, "")
    if not owner.keys.owner and (last := known or store.fact(_ADDRESS, str, "")):
        return last
    if (derived := owner.keys.need_owner().xahau_on(chain_id).key().address) != known:
        store.save_fact(here, derived)
        store.save_fact(_ADDRESS, derived)
    return derived


async def regular_key(connection: "Connection", change: SetSigner) -> SetRegularKey:
    """`change`, with the key that this signer's daemon has for Xahau."""
    key = await connection.ask(ShowRegularKey(), RegularKey)
    if signer_of(claim(key.public), key.proof) != change.signer:
        raise CorralError(
            "signer_differs",
            "The daemon that answered does not hold the signer that is to be named. Nothing was "
            "changed; pair with the right daemon first.",
        )
    return SetRegularKey(change.signer, change.fee_float, change.epoch, key.public)


async def with_regular_key(owner: Owner, agent_id: str, changes: Sequence[Change]) -> list[Change]:
    """Asks the agent's daemon for the key of a signer that comes without one."""
    return [
        await regular_key(await owner.links.get(agent_id), change)
        if type(change) is SetSigner and change.signer != ZERO_ADDRESS
        else change
        for change in changes
    ]


async def finish_rekey(owner: Owner, agent_id: str, wallet: Wallet, view: WalletView) -> None:
    """A treasury names its new signer first, so the identity may still obey the old key."""
    held = await custody(owner, wallet.network)
    again = SetSigner(view.signer, held.network.fee_float, view.epoch - 1)
    changes = await with_regular_key(owner, agent_id, [again])
    try:
        await held.change(owner.keys.need_owner(), wallet.address, changes, quietly)
    except CorralError as error:
        if error.code != "identity_spoilt":  # no retry mends that, and the agent has to come back
            raise


async def require_payable(owner: Owner, payment: Payment) -> None:
    """Refuses a payment that its payee's account would turn away as things stand."""
    held = await custody(owner, payment.network)
    await held.require_payable(payment.asset, payment.amount, payment.to, payment.tag)
