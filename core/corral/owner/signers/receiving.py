"""Taking in a signature that was made elsewhere, and going on with what waited for it."""

from msgspec import Struct
from msgspec.structs import replace

from corral.ledgers import loader
from corral.ledgers.evm import owning
from corral.ledgers.evm.safe import Quorum
from corral.ledgers.interface import Progress, quietly
from corral.model.changes import SetLimit
from corral.model.errors import CorralError
from corral.model.spends import State
from corral.owner import approvals, cards, wallets
from corral.owner.audit.log import record
from corral.owner.context import Owner, finishing
from corral.owner.records import Request
from corral.owner.signers import book, collecting, managing, papers
from corral.owner.signers.book import SignatureNeeded, Signer, Signing
from corral.owner.signers.custody import changes_of, opened


class Received(Struct, frozen=True):
    signing: Signing
    summary: str
    done: bool = False
    request: Request | None = None  # an approval that is with its daemon now


async def _need_current(owner: Owner, signing: Signing) -> None:
    custody, typed = await opened(owner, signing.network), signing.typed
    if typed.kind == "Create":
        now, chosen = await owning.now(custody.rpc), book.for_new(owner, custody.network)
        current = bool(chosen and chosen.same(signing.signer))
    else:
        title = await owning.title(custody.rpc, typed.contract)
        now, current = title.now, title.heeds(signing.signer.address, typed)
    again = "Nothing was done. Ask for the same again, which makes a new request to sign."
    if typed.number("deadline") <= now + book.MARGIN:
        raise CorralError("signing_expired", f"That request has expired. {again}")
    if not current:
        book.drop(owner, signing.id)
        raise CorralError(
            "signing_stale", f"The wallet was frozen or changed after that request. {again}"
        )


async def _fitting(owner: Owner, signature: bytes) -> tuple[Signing, str, Quorum]:
    """A signature says by itself which request it is for, and who made it."""
    failure = CorralError(
        "signature_differs",
        "This signature fits nothing that waits here, so nothing was done. The request was "
        "changed, dropped or carried out, or whoever signed is not an owner.",
    )
    quorums: dict[Signer, Quorum] = {}
    for signing in reversed(book.signings(owner)):
        if (signer := signing.signer) not in quorums:
            try:
                custody = await opened(owner, signing.network)
                quorums[signer] = await collecting.quorum(custody.rpc, signer)
            except CorralError as error:  # one silent node holds up no other network's
                quorums[signer], failure = Quorum((), 1), error
        if (who := signing.to_sign.signer(signature)) and who in quorums[signer].members:
            return signing, who, quorums[signer]
    raise failure


@finishing
async def receive(owner: Owner, given: str, progress: Progress = quietly) -> Received:
    owner.keys.need_owner()
    signature = papers.read_signature(given)
    await loader.load()
    progress("Checking the signature")
    signing, who, by = await _fitting(owner, signature)
    request = owner.store.request(signing.agent_id, signing.request_id)
    if request and request.state is State.DENIED:  # on another device
        await approvals.void_signings(owner, request)
        raise CorralError("already_decided", "That request was denied. The signature is not kept.")
    await _need_current(owner, signing)
    again = who in signing.signatures
    with owner.store.writing():
        signatures = signing.signatures | {who: signature}
        signing = collecting.count(owner, replace(signing, signatures=signatures), by)
        if not again:
            record(owner, "signature", f"{who} signed {signing.id}.", signing.agent_id)
    if signing.signed >= signing.needed:
        return await carry_out(owner, signing, progress)
    lead = f"{who} had signed already" if again else f"{who} has signed"
    return Received(signing, f"{lead}: {signing.tally}. Nothing is carried out yet.")


@finishing
async def carry_out(owner: Owner, signing: Signing, progress: Progress = quietly) -> Received:
    """The use case that asked is run again, with all its checks, and now finds its signature."""
    await _need_current(owner, signing)
    agent, network, changes = owner.agent(signing.agent_id), signing.network, changes_of(signing)
    try:
        if signing.request_id:
            request = await _approve(owner, signing, progress)
            return Received(signing, f"Approved. {agent.name} is paying it.", True, request)
        if signing.handing_to:
            custody = await opened(owner, network)
            to = await custody.holder(owner.keys.need_owner(), signing.handing_to)
            handed = await managing.hand_over(owner, agent.id, network, to, progress)
            return Received(handed.waits or signing, handed.summary, not handed.waits)
        if signing.typed.kind == "Create":
            limits = {each.asset: each.limit for each in changes if isinstance(each, SetLimit)}
            wallet = await wallets.create(owner, agent.id, network, limits, progress)
            summary = f"{agent.name} has the wallet {wallet.address}."
            return Received(signing, f"{summary} {signing.afterwards}", True)
        await wallets.change(owner, agent.id, network, changes, progress)
    except SignatureNeeded as needed:
        return Received(needed.signing, needed.message)
    summary = f"The wallet of {agent.name} has carried it out. {signing.afterwards}"
    return Received(signing, summary.strip(), True)


async def _approve(owner: Owner, signing: Signing, progress: Progress) -> Request:
    await owner.links.get(signing.agent_id)
    request = approvals.find(owner, signing.request_id, signing.agent_id)
    if new := [a for a in cards.card(owner, request).severe if a.code not in signing.despite]:
        raise CorralError(
            "needs_acknowledgement",
            f"{new[0].text} That is new, so nothing was paid. The signature is kept: look at the "
            "request, and approve it again.",
        )
    request = await approvals.approve(owner, request, acknowledged=True, progress=progress)
    book.drop(owner, signing.id)
    return request


def drop(owner: Owner, signing: Signing) -> str:
    with owner.store.writing():
        book.drop(owner, signing.id)
        record(owner, "signature", f"Dropped {signing.id}.", signing.agent_id)
    agent = owner.store.agent(signing.agent_id)
    wallet = agent.wallet(signing.network) if agent else None
    # To freeze a wallet that is frozen already changes nothing on the ledger.
    voidable = wallet and wallet.view and not wallet.view.frozen
    return (
        "Dropped: this computer takes no signature for it. Whoever holds enough signatures can "
        f"still use them until the deadline{', unless you freeze the agent' if voidable else ''}."
    )
