"""Signing what another Corral asks for: on an air-gapped computer, or as one of a Safe's owners."""

import time

from msgspec import Struct
from msgspec.structs import replace

from corral.ledgers import loader
from corral.ledgers.evm import owning, safe
from corral.ledgers.evm.wallet_codec import checksummed
from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.model.limits import WalletView
from corral.model.networks import Network
from corral.model.spends import Outcome
from corral.model.text import format_duration
from corral.owner import calls, cards
from corral.owner.audit.log import record
from corral.owner.context import Owner
from corral.owner.signers import book, collecting, reading
from corral.owner.signers.book import Signer
from corral.owner.signers.custody import SignerCustody, opened
from corral.owner.signers.papers import Paper
from corral.owner.signers.reading import Reading

_CLOCK_SLACK = 300
_Rows = list[tuple[str, str]]


class Review(Struct, frozen=True):
    paper: Paper
    reading: Reading
    key: Signer | None  # that will sign; None for the words
    address: str


def _refusal(code: str, why: str) -> CorralError:
    return CorralError(code, f"{why} Nothing was signed.")


def _need_in_time(paper: Paper, now: float, clock: str) -> None:
    """The cap holds here too, or a taken-over laptop could ask for a yes that never lapses."""
    typed = paper.typed
    longest = cards.APPROVAL_LIFETIME if "id" in typed.message else book.BATCH_LIFETIME
    if typed.number("deadline") <= now:
        raise _refusal("signing_expired", f"By {clock}, this has expired. Ask for it again.")
    if typed.number("deadline") > int(now) + longest + _CLOCK_SLACK:
        lasting = f"this would last over {format_duration(longest)}, which Corral never asks for"
        raise _refusal("deadline_too_far", f"By {clock}, {lasting}. Check the clock.")


async def _payment_rows(custody: SignerCustody, paper: Paper, view: WalletView) -> _Rows:
    network, wallet = custody.network, checksummed(paper.typed.contract)
    payment = reading.payment_of(paper.typed, network.name)
    if (await custody.standing(wallet, [payment])).entries[0].outcome is not Outcome.UNUSED:
        raise _refusal("already_decided", "The ledger has already decided this request.")
    if view.frozen:
        raise _refusal("frozen", "The wallet is frozen.")
    if not (asset := network.asset_by_id(payment.asset)):
        return []
    holding = view.holdings[asset.id]
    after = "not checked"
    if holding.balance is not None:
        left = holding.balance - payment.amount
        after = asset.show(left) if left >= 0 else f"it has only {asset.show(holding.balance)}"
    return [("Its limit", holding.limit.describe(asset)), ("Balance after", after)]


def _inherited(network: Network, view: WalletView) -> _Rows:
    """Every way in which money can leave without the new owner."""
    rows = [("Its signer", view.signer)]
    budgets = [
        (f"Its {each.symbol} limit", each, view.holdings[each.id]) for each in network.assets
    ]
    for label, asset, holding in *budgets, ("Its fee budget", network.coin, view.fees):
        rows.append((label, holding.usual.describe(asset)))
        if holding.raised_until:
            rows.append((f"{label}, for now", holding.limit.describe(asset)))
        if holding.reserve:
            rows.append(("Its starter can draw", asset.show(holding.reserve)))
    return rows


async def _checked(owner: Owner, paper: Paper, network: Network) -> tuple[safe.Quorum, _Rows]:
    """Against this computer's own node."""
    custody, typed, holder = await opened(owner, network.name), paper.typed, checksummed(paper.safe)
    by, rows = await safe.quorum(custody.rpc, holder), []
    _need_in_time(paper, await owning.now(custody.rpc), "your node's clock")
    if typed.kind == "Create":
        current = typed.message["owner"] == paper.safe
    else:
        title = await owning.title(custody.rpc, typed.contract)
        current = title.heeds(holder, typed)
        if current and typed.kind != "Batch":
            rows = await _payment_rows(custody, paper, title.view)
        elif typed.actions[:1] == [owning.ACCEPTING]:
            rows = _inherited(network, title.view)
    if not current:
        why = "By your node, this Safe does not own the wallet, or the wallet has changed since."
        raise _refusal("signing_stale", f"{why} Ask for it again.")
    return by, rows


async def review(owner: Owner, paper: Paper, key_name: str = "") -> Review:
    """A plain request asks no node, so that it works with no network at all."""
    keys, typed = owner.keys.need_owner(), paper.typed
    await loader.load()
    if typed.kind == "Call":
        await calls.load()
    key = book.named(owner, key_name) if key_name.strip() else None
    address = key.address if key else keys.evm.address
    if not paper.safe:
        ours = {w.address.lower() for agent in owner.store.agents() for w in agent.wallets}
        if not key and typed.contract in ours:
            why = "This is for a wallet of this very Corral, whose words sign nothing from a file."
            raise _refusal("own_wallet", f"{why} Take it to the key that owns the wallet.")
        _need_in_time(paper, time.time(), "this computer's clock")
        rows = [("Checked", "Not against a node. The wallet refuses it if it is out of date.")]
    elif not (network := reading.network_of(owner, typed)):
        why = f"This is for chain {typed.chain_id}, and you have no node to check it with."
        raise _refusal("unknown_network", f"{why} Add one with `corral network add`.")
    else:
        by, rows = await _checked(owner, paper, network)
        given = {paper.to_sign.signer(each) or "": each for each in paper.signatures}
        signed, own = by.counted(given), collecting.own_keys(owner, by.members)
        if not key_name.strip() and own:
            address = min(own, key=signed.__contains__)
            key = own[address]
        if address not in own:
            why = f"{address} is not an owner of the Safe {checksummed(paper.safe)}."
            raise _refusal("not_a_member", f"{why} If a hardware wallet of yours is, add it first.")
        if address in signed:
            raise _refusal("already_signed", "You have signed this. It needs another owner.")
        tally = f"{len(signed)} of {by.threshold}" + f", by {', '.join(signed)}" * bool(signed)
        rows += [("Safe", checksummed(paper.safe)), ("Signatures", tally)]
        rows.append(("Checked", "By your own node, just now."))
        if key:
            rows.append(("Your device shows only", paper.to_sign.message["message"]))
    rows.append(("Signs with", f"{key.name if key else 'your 24 words'}, {address}"))
    read = reading.read(owner, typed)
    return Review(paper, replace(read, rows=(*read.rows, *rows)), key, address)


async def sign(
    owner: Owner, shown: Review, *, acknowledged: bool = False, progress: Progress = quietly
) -> str:
    """The signature, to be carried back."""
    if (severe := shown.reading.severe) and not acknowledged:
        raise _refusal("needs_acknowledgement", f"{severe[0].text} Check it first.")
    signature = await collecting.sign(owner, shown.key, shown.paper.to_sign, progress)
    typed = shown.paper.typed
    words = f"Signed for {checksummed(typed.contract)}: {shown.reading.headline}."
    record(owner, "signature", words, digest="0x" + typed.digest.hex(), key=shown.address)
    return "0x" + signature.hex()
