"""Getting a stronger key's signature: from its device now, or from people over time."""

from collections.abc import Collection

from msgspec.structs import replace

from corral.keys.hardware import asking
from corral.keys.typed import Typed
from corral.ledgers.evm import safe
from corral.ledgers.evm.rpc import Rpc
from corral.ledgers.evm.safe import Quorum
from corral.ledgers.interface import Progress
from corral.model.errors import CorralError
from corral.owner.audit.log import record
from corral.owner.context import Owner
from corral.owner.signers import book
from corral.owner.signers.book import SignatureNeeded, Signer, Signing
from corral.tasks import unattended


async def quorum(rpc: Rpc, signer: Signer) -> Quorum:
    if signer.kind == "safe":
        return await safe.quorum(rpc, signer.address)
    return Quorum((signer.address,), 1)


def own_keys(owner: Owner, members: Collection[str]) -> dict[str, Signer | None]:
    """Which of these addresses can sign on this computer. None stands for the words."""
    own: dict[str, Signer | None] = {owner.keys.need_owner().evm.address: None}
    own |= {each.address: each for each in book.signers(owner) if each.kind in book.HARDWARE}
    return {address: key for address, key in own.items() if address in members}


async def sign(owner: Owner, key: Signer | None, typed: Typed, progress: Progress) -> bytes:
    if not key:
        return owner.keys.need_owner().evm.sign_typed(typed.full)
    if key.kind != "trezor" and key.kind != "ledger":
        raise CorralError(
            "not_at_hand", f"{key.name} does not sign on this computer. Choose a hardware wallet."
        )
    if unattended.get():  # an owner who is used to prompts out of nowhere confirms a thief's too
        raise CorralError(
            "not_asked", f"{key.name} has to sign this. Plug it in, and try again by hand."
        )
    progress(f"Check each field on your {book.KINDS[key.kind]}, and confirm there")
    return await asking.sign(key.kind, key.account, key.address, typed)


def count(owner: Owner, signing: Signing, by: Quorum) -> Signing:
    with owner.store.writing():
        signing = book.keep(owner, signing)
        signed = len(by.counted(signing.signatures))
        return book.keep(owner, replace(signing, signed=signed, needed=by.threshold))


async def collect(
    owner: Owner, rpc: Rpc, wanted: Signing, now: int, progress: Progress
) -> tuple[Signing, bytes]:
    """What was signed, which may be an earlier one of the same intent, and its signature.

    Raises `SignatureNeeded`, having saved the request, until people have brought enough.
    """
    if wanted.signer.kind in book.HARDWARE:
        return wanted, await sign(owner, wanted.signer, wanted.typed, progress)
    earlier = [
        replace(each, despite=wanted.despite)
        for each in book.signings(owner)
        if each.intent == wanted.intent and each.typed.number("deadline") > now + book.MARGIN
    ]
    signing = earlier[-1] if earlier else replace(wanted, id=wanted.typed.digest.hex()[:8])
    # Read anew each time: a Safe's owners and threshold can change while signatures come in.
    by = await quorum(rpc, signing.signer)
    own = own_keys(owner, by.members)
    if own and not own.keys() & signing.signatures.keys() and not by.joined(signing.signatures):
        address, key = next(iter(own.items()))
        mine = {address: await sign(owner, key, signing.to_sign, progress)}
        signing = replace(signing, signatures=signing.signatures | mine)
    with owner.store.writing():
        signing = count(owner, signing, by)
        if not earlier:
            words = f"Asked {signing.signer.name} to sign {signing.id}."
            record(owner, "signature", words, signing.agent_id)
    if signature := by.joined(signing.signatures):
        return signing, signature
    raise SignatureNeeded(signing)
