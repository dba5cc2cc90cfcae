"""The wallet contract's language: what is sent to it, signed for it and read from it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from eth_abi.abi import encode
from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak

from corral.keys.typed import Kind, Typed
from corral.ledgers.evm.contracts import Transaction, contract
from corral.ledgers.evm.rpc import Request, malformed
from corral.ledgers.interface import Order, Standing
from corral.model.addresses import ZERO_ADDRESS
from corral.model.changes import (
    Arm,
    Change,
    Collect,
    RaiseLimit,
    SetAllowList,
    SetDevice,
    SetFeeBudget,
    SetLimit,
    SetPayee,
    SetSigner,
    Thaw,
)
from corral.model.limits import Holding, Limit, WalletView
from corral.model.networks import Network
from corral.model.spends import Entry, Outcome, Payment

WALLET = contract("wallet")
PAID_TOPIC = "0x" + keccak(text="Paid(bytes32,address,address,uint256)").hex()
FEES = "0x" + "fee".zfill(40)
LARGEST = 2**256 - 1  # "everything" in a withdrawal, "unknown" in a balance
_IDS_A_CALL = 256
SET_SIGNER, WITHDRAW, PROPOSE, ACCEPT, DEVICE = 7, 8, 9, 10, 12
Action = tuple[int, str, str, int, int, int]  # kind, asset, account, amount, cap, time

checksummed = lru_cache(4096)(to_checksum_address)


def action(change: Change) -> Action:
    """The kinds and their fields are listed in wallet.vy."""
    match change:
        case SetLimit(asset, limit):
            return 1, asset, ZERO_ADDRESS, limit.per_payment, limit.per_period, limit.period
        case RaiseLimit(asset, per_payment, per_period, until):
            return 2, asset, ZERO_ADDRESS, per_payment, per_period, until
        case SetAllowList(on):
            return 3, ZERO_ADDRESS, ZERO_ADDRESS, int(on), 0, 0
        case SetPayee(address, _, listed):
            return 4, ZERO_ADDRESS, address, int(listed), 0, 0
        case SetFeeBudget(limit):
            return action(SetLimit(FEES, limit))
        case Thaw():
            return 6, ZERO_ADDRESS, ZERO_ADDRESS, 0, 0, 0
        case SetSigner(signer, fee_float, epoch):
            return SET_SIGNER, ZERO_ADDRESS, signer, fee_float, epoch, 0
        case Arm(starter, reserve, bounty, stale_after):
            return 11, ZERO_ADDRESS, starter, reserve, bounty, stale_after
        case SetDevice(address, allowed, fee_float):
            return DEVICE, ZERO_ADDRESS, address, fee_float, int(allowed), 0
        case Collect(asset):
            return 13, asset, ZERO_ADDRESS, 0, 0, 0
        case _:
            amount = LARGEST if change.amount is None else change.amount
            return WITHDRAW, change.asset, change.to, amount, 0, 0


def floats(actions: Sequence[Action]) -> int:
    """The coin that these hand to signers and devices. The owner sends it along."""
    return sum(amount for kind, _, _, amount, _, _ in actions if kind in (SET_SIGNER, DEVICE))


def _terms(payment: Payment) -> list[object]:
    terms: list[object] = [bytes.fromhex(payment.id), payment.asset, payment.amount, payment.to]
    return terms if payment.call is None else [*terms, bytes.fromhex(payment.call[2:])]


def typed_approval(chain_id: int, wallet: str, payment: Payment, deadline: int, era: int) -> Typed:
    kind: Kind = "Approval" if payment.call is None else "Call"
    return Typed.of(kind, chain_id, wallet, *_terms(payment), deadline, era)


def paying(wallet: str, order: Order) -> Transaction:
    terms = _terms(order.payment)
    if order.approval is None:
        return WALLET.spend(wallet, *terms)
    function = WALLET.pay_approved if order.payment.call is None else WALLET.call_approved
    signature = bytes.fromhex(order.approval.signature[2:])
    return function(wallet, *terms, order.approval.deadline, signature)


def reported_assets(network: Network) -> list[str]:
    return [*(asset.id for asset in network.assets), FEES]


def read_view(network: Network, answer: Any) -> WalletView:
    status, rows = WALLET.report.result(answer)
    owner, signer, frozen, allow_list, epoch, era, nonce, signer_float, pulse, block, time = status
    if len(rows) != len(network.assets) + 1:
        raise malformed()
    *holdings, fees = (
        Holding(
            balance=None if balance == LARGEST else balance,
            limit=Limit(*limit) if limit[2] else Limit(),
            spent=spent,
            reserve=reserve,
            raised_until=raised_until,
            unraised=Limit(base >> 144, (base >> 32) % 2**112, base % 2**32)
            if raised_until
            else None,
        )
        for balance, limit, spent, reserve, raised_until, base in rows
    )
    return WalletView(
        owner=checksummed(owner),
        signer=checksummed(signer),
        frozen=frozen,
        allow_list=allow_list,
        epoch=epoch,
        era=era,
        nonce=nonce,
        signer_float=signer_float,
        last_pulse=pulse,
        holdings={asset.id: held for asset, held in zip(network.assets, holdings, strict=True)},
        fees=fees,
        block=block,
        time=time,
    )


def ask_standing(wallet: str, payments: Sequence[Payment]) -> list[Request]:
    ids = [bytes.fromhex(payment.id) for payment in payments]
    return [
        WALLET.outcomes(wallet, ids[start : start + _IDS_A_CALL]).call()
        for start in range(0, len(ids) or 1, _IDS_A_CALL)
    ]


def read_standing(payments: Sequence[Payment], answers: Sequence[Any]) -> Standing:
    pages = [WALLET.outcomes.result(answer) for answer in answers]
    words = [word for page in pages for word in page[0]]
    if len(words) != len(payments):
        raise malformed()
    # The oldest page's clock, so that no id is judged by a later block than it was read at.
    _, era, block, time = min(pages, key=lambda page: page[2])
    return Standing(list(map(_entry, payments, words)), era, block, time)


def _entry(payment: Payment, word: int) -> Entry:
    terms, block = divmod(word, 2**64)
    if not terms:
        return Entry(Outcome.CANCELLED if block else Outcome.UNUSED, block)
    call = bytes(32) if payment.call is None else keccak(hexstr=payment.call)
    ours = encode(
        ["address", "uint256", "address", "bytes32"],
        [payment.asset, payment.amount, payment.to, call],
    )
    same = terms == int.from_bytes(keccak(ours)[:24])
    return Entry(Outcome.PAID if same else Outcome.OTHER_TERMS, block)
