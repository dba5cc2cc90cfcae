"""The wallet contract's language: what is sent to it, signed for it and read from it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from eth_abi.abi import encode
from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak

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
_FEES = "0x" + "fee".zfill(40)
_LARGEST = 2**256 - 1  # "everything" in a withdrawal, "unknown" in a balance
_IDS_A_CALL = 256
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
            return action(SetLimit(_FEES, limit))
        case Thaw():
            return 6, ZERO_ADDRESS, ZERO_ADDRESS, 0, 0, 0
        case SetSigner(signer, fee_float, epoch):
            return 7, ZERO_ADDRESS, signer, fee_float, epoch, 0
        case Arm(starter, reserve, bounty, stale_after):
            return 11, ZERO_ADDRESS, starter, reserve, bounty, stale_after
        case SetDevice(address, allowed, fee_float):
            return 12, ZERO_ADDRESS, address, fee_float, int(allowed), 0
        case Collect(asset):
            return 13, asset, ZERO_ADDRESS, 0, 0, 0
        case _:
            amount = _LARGEST if change.amount is None else change.amount
            return 8, change.asset, change.to, amount, 0, 0


def floats(changes: Sequence[Change]) -> int:
    """The coin that these changes hand to signers and devices. The owner sends it along."""
    return sum(each.fee_float for each in changes if isinstance(each, SetSigner | SetDevice))


def _terms(payment: Payment) -> list[tuple[str, str, object]]:
    terms: list[tuple[str, str, object]] = [
        ("id", "bytes32", bytes.fromhex(payment.id)),
        ("asset", "address", payment.asset),
        ("amount", "uint256", payment.amount),
    ]
    if payment.call is None:
        return [*terms, ("payee", "address", payment.to)]
    data = bytes.fromhex(payment.call[2:])
    return [*terms, ("target", "address", payment.to), ("data", "bytes", data)]


def typed_approval(
    chain_id: int, wallet: str, payment: Payment, deadline: int, era: int
) -> dict[str, Any]:
    kind = "Approval" if payment.call is None else "Call"
    fields = [*_terms(payment), ("deadline", "uint256", deadline), ("era", "uint256", era)]
    domain = [
        ("name", "string", "Corral"),
        ("version", "string", "1"),
        ("chainId", "uint256", chain_id),
        ("verifyingContract", "address", wallet),
    ]
    return {
        "types": {
            "EIP712Domain": [{"name": name, "type": type_} for name, type_, _ in domain],
            kind: [{"name": name, "type": type_} for name, type_, _ in fields],
        },
        "primaryType": kind,
        "domain": {name: value for name, _, value in domain},
        "message": {name: value for name, _, value in fields},
    }


def paying(wallet: str, order: Order) -> Transaction:
    terms = [value for _, _, value in _terms(order.payment)]
    if order.approval is None:
        return WALLET.spend(wallet, *terms)
    function = WALLET.pay_approved if order.payment.call is None else WALLET.call_approved
    signature = bytes.fromhex(order.approval.signature[2:])
    return function(wallet, *terms, order.approval.deadline, signature)


def reported_assets(network: Network) -> list[str]:
    return [*(asset.id for asset in network.assets), _FEES]


def read_view(network: Network, answer: Any) -> WalletView:
    status, rows = WALLET.report.result(answer)
    owner, signer, frozen, allow_list, epoch, era, nonce, signer_float, pulse, block, time = status
    if len(rows) != len(network.assets) + 1:
        raise malformed()
    *holdings, fees = (
        Holding(
            balance=None if balance == _LARGEST else balance,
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
