"""Giving an agent's identity a new regular key.

A regular key can do nearly all that the master key can, so replacing it is not enough: whatever
it set up to go on acting for the account, or to turn money away from it, is undone too.
"""

from collections.abc import Iterator
from typing import Any

from xrpl.core.keypairs import derive_classic_address

from corral.keys.xahau import Listed
from corral.ledgers.xahau import ids
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.reading import Fields, Ledger
from corral.ledgers.xahau.signing import Key
from corral.model.errors import CorralError

_OVERRIDE = 1
_ROUNDS = 4
# The account's flags, and the number by which AccountSet clears each.
_FLAGS = {
    0x00020000: 1,  # requires a tag
    0x00080000: 3,  # asks for no XAH
    0x01000000: 9,  # takes money only from listed accounts
    0x80000000: 16,  # takes no Remits
}
_CLOSE_CHANNEL = 0x20000
_FEE_CAPS = 10  # a Hook that the old key left makes each transaction dearer


async def rekey(main: Account, identity: Account, public: str | None, fee_float: int) -> None:
    """Without a key, only the owner is left. Calling it again goes on where it stopped."""
    try:
        await _rekey(main, identity, public, fee_float)
    except CorralError as error:
        barred = error.code == "fee_too_high" or error.detail.startswith("tecHOOK_REJECTED")
        if barred and await main.client.entry(ids.hooks_id(identity.address)):
            raise CorralError(
                "identity_spoilt",
                f"The old key left a Hook on the identity {identity.address} that bars its own "
                "removal. That key has lost the treasury all the same. Try again to go on without "
                "this identity, and withdraw what the treasury holds.",
            ) from None
        raise


async def _rekey(main: Account, identity: Account, public: str | None, fee_float: int) -> None:
    key = {"RegularKey": derive_classic_address(public)} if public else {}
    naming = {"TransactionType": "SetRegularKey", **key}
    ledger = await Ledger.latest(main.client)
    if not (account := await main.client.account(identity.address, ledger.index)):
        await main.give(identity.address, fee_float)
        await identity.do(naming)
        return
    if account.balance < ledger.account_reserve:
        # This much, and with a tag, gets past whatever flags the account was left with.
        fees = {"Amount": str(ledger.account_reserve), "DestinationTag": 0}
        await main.do({"TransactionType": "Payment", "Destination": identity.address, **fees})

    # The old key can act until it is replaced, so look again until there is nothing to undo.
    for _ in range(_ROUNDS):
        ledger = await Ledger.latest(main.client)
        root = await ledger.account(identity.address) or {}
        undo = await authorities(ledger, identity.key)
        undo += [naming] * (root.get("RegularKey") != key.get("RegularKey"))
        undo += _flags(root)
        undo += await claims(main.client, ledger, identity.address)
        if not undo:
            if (short := fee_float - await ledger.spare(identity.address)) > fee_float // 2:
                await main.give(identity.address, short)
            return
        for tx in undo:
            await identity.do(tx, fee_cap=_FEE_CAPS * main.network.fee_cap)
    raise CorralError(
        "identity_contested",
        f"Someone keeps changing the identity {identity.address}. The old key has lost the "
        "treasury all the same. Stop the old machine, then try again.",
    )


async def listed(ledger: Ledger, address: str) -> list[str]:
    """Those on an account's signer list."""
    entries = (await ledger.entry(ids.signer_list_id(address)) or {}).get("SignerEntries", ())
    return [each["SignerEntry"]["Account"] for each in entries]


def listing(key: Listed) -> dict[str, Any]:
    entries = [{"SignerEntry": {"Account": key.key.address, "SignerWeight": 1}}]
    return {"TransactionType": "SignerListSet", "SignerQuorum": 1, "SignerEntries": entries}


async def authorities(ledger: Ledger, key: Key) -> list[dict[str, Any]]:
    """What removes the ways of acting for an account, other than its keys and the owner's."""
    undo, address = list[dict[str, Any]](), key.address
    if hooks := await ledger.entry(ids.hooks_id(address)):
        delete = {"CreateCode": "", "Flags": _OVERRIDE}
        places = [{"Hook": delete if each["Hook"] else {}} for each in hooks["Hooks"]]
        undo.append({"TransactionType": "SetHook", "Hooks": places})
    signers = await listed(ledger, address)
    if isinstance(key, Listed):
        undo += [listing(key)] * (signers != [key.key.address])
    elif signers:
        undo.append({"TransactionType": "SignerListSet", "SignerQuorum": 0})
    return undo


async def claims(client: Client, ledger: Ledger, address: str) -> list[dict[str, Any]]:
    owned = await client.objects(address, ledger=ledger.index)
    return [tx for each in owned for tx in _undoing(each, address)]


def _flags(root: Fields) -> Iterator[dict[str, Any]]:
    for flag, number in _FLAGS.items():
        if root.get("Flags", 0) & flag:
            yield {"TransactionType": "AccountSet", "ClearFlag": number}


def _undoing(owned: Fields, address: str) -> Iterator[dict[str, Any]]:
    """What withdraws a standing claim on the account's money or tokens."""
    match owned:
        case {"LedgerEntryType": "Offer", "Sequence": sequence}:
            yield {"TransactionType": "OfferCancel", "OfferSequence": sequence}
        case {"LedgerEntryType": "Check", "Account": by, "index": index} if by == address:
            yield {"TransactionType": "CheckCancel", "CheckID": index}
        case {"LedgerEntryType": "PayChannel", "Account": by, "index": index} if (
            by == address and "Expiration" not in owned  # with one, it is closing already
        ):
            yield {
                "TransactionType": "PaymentChannelClaim",
                "Channel": index,
                "Flags": _CLOSE_CHANNEL,
            }
        case {"LedgerEntryType": "URIToken", "Amount": _, "index": index}:
            yield {"TransactionType": "URITokenCancelSellOffer", "URITokenID": index}
