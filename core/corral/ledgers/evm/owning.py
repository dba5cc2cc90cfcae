"""An owner's signed orders to a wallet or the factory, which any key can relay."""

import time
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from corral.keys.typed import Action, Typed
from corral.ledgers.evm import wallet_codec
from corral.ledgers.evm.contracts import Transaction
from corral.ledgers.evm.deployment import FACTORY
from corral.ledgers.evm.rpc import Fault, Quantity, Rpc, read
from corral.ledgers.evm.wallet_codec import ACCEPT, DEVICE, PROPOSE, WALLET, WITHDRAW, checksummed
from corral.model.addresses import ZERO_ADDRESS
from corral.model.errors import CorralError
from corral.model.limits import WalletView

ACCEPTING = Action(ACCEPT, ZERO_ADDRESS, ZERO_ADDRESS, 0, 0, 0)


def proposing(new_owner: str) -> Action:
    return Action(PROPOSE, ZERO_ADDRESS, new_owner, 0, 0, 0)


class Title(Struct, frozen=True):
    """Who has a say over a wallet, and where the count of their orders stands."""

    view: WalletView
    proposed: str

    @property
    def now(self) -> int:
        return int(max(self.view.time, time.time()))  # an idle chain's last block can be old

    def accepting_nonce(self, new_owner: str) -> int:
        """An acceptance is signed first, and so for after the batch that proposes its signer."""
        return self.view.nonce + (self.proposed != new_owner)

    def heeds(self, signer: str, typed: Typed) -> bool:
        """Whether `signer`'s signature of this would still be for the wallet as it is."""
        view = self.view
        if typed.number("era") != view.era:
            return False
        if typed.actions[:1] == [ACCEPTING]:
            return view.owner != signer and typed.number("nonce") == self.accepting_nonce(signer)
        in_turn = typed.kind != "Batch" or typed.number("nonce") == view.nonce
        return view.owner == signer and in_turn


async def title(rpc: Rpc, wallet: str) -> Title:
    calls = WALLET.report(wallet, wallet_codec.reported_assets(rpc.network))
    report, proposed = await rpc.batch(
        [calls.call(), WALLET.proposed_owner(wallet).call()], signing=True
    )
    if report == "0x" or (isinstance(report, Fault) and report.reverted):
        raise CorralError(
            "no_wallet",
            f"The node of {rpc.network.label} knows no wallet at {checksummed(wallet)}, so nothing "
            "was signed. Check that it serves the right network.",
        )
    view = wallet_codec.read_view(rpc.network, report)
    return Title(view, checksummed(WALLET.proposed_owner.result(proposed)[0]))


async def now(rpc: Rpc) -> int:
    block = read(await rpc.one(("eth_getBlockByNumber", ["latest", False])), dict)
    return int(max(read(block.get("timestamp"), Quantity), time.time()))


def managing(
    wallet: str, actions: Sequence[wallet_codec.Action], deadline: int, signature: bytes = b""
) -> Transaction:
    """An owner who sends it needs no signature."""
    value = wallet_codec.floats(actions)
    # A top-up of this device may ride along with one attempt and not with the next.
    purpose = repr([each for each in actions if each[0] != DEVICE] or actions)
    pays = any(each[0] == WITHDRAW for each in actions)
    transaction = WALLET.manage(wallet, actions, deadline, signature, value=value)
    return replace(transaction, purpose=purpose, pays=pays)


def creating(
    factory: str,
    owner: str,
    salt: bytes,
    actions: Sequence[wallet_codec.Action],
    deadline: int,
    signature: bytes = b"",
) -> Transaction:
    arguments = owner, salt, actions, deadline, signature
    transaction = FACTORY.create_wallet(factory, *arguments, value=wallet_codec.floats(actions))
    return replace(transaction, purpose=owner + salt.hex())


def relaying(typed: Typed, signature: bytes) -> Transaction:
    """For a batch or a creation."""
    at, signed = checksummed(typed.contract), (typed.actions, typed.number("deadline"), signature)
    if typed.kind == "Batch":
        return managing(at, *signed)
    return creating(at, typed.message["owner"], bytes.fromhex(typed.message["salt"][2:]), *signed)
