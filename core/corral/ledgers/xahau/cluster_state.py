"""A cluster's Hook state, as `cluster_state.h` lays it out. Anyone may have written it."""

import struct
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from corral.ledgers.xahau.addresses import account_id, address_of
from corral.model.clusters import (
    MAX_ENDPOINT,
    MAX_MEMBERS,
    Kind,
    Member,
    Phase,
    Reading,
    Standing,
    Terms,
    clean_endpoint,
)
from corral.model.errors import CorralError

VERSION = 1
KINDS = {1: Kind.PERSISTENCE, 2: Kind.COMMISSION}
CLUSTER_KEY = b"C".rjust(32, b"\0")
_TERMS = struct.Struct("<4BI2QI20s32s")
_STATUS = struct.Struct("<4I8Q32s")
_APPLICATION = struct.Struct(f"<20s32s{MAX_ENDPOINT}s")
_MEMBER = struct.Struct(f"<20s{_APPLICATION.format[1:]}32s32s2I4B6Q")


class _Status(NamedTuple):
    phase: int
    cursor: int
    quorum_lost: int
    start: int
    moment: int
    taken: int
    seated: int
    accrued: int
    escrow: int
    refunding: int
    refund_fee: int
    refund: int
    majority: bytes


def member_key(slot: int) -> bytes:
    return (b"M" + bytes([slot])).rjust(32, b"\0")


def pack_terms(terms: Terms, founder: str) -> bytes:
    kind = next(number for number, each in KINDS.items() if each is terms.kind)
    return _TERMS.pack(
        *(VERSION, kind, terms.seats, terms.threshold, terms.moment_ledgers),
        *(terms.stake, terms.rate, terms.moments),
        *(account_id(founder), bytes.fromhex(terms.contract)),
    )


def pack_application(payout: str, node_key: str, endpoint: str) -> bytes:
    return _APPLICATION.pack(account_id(payout), bytes.fromhex(node_key)[1:], endpoint.encode())


def not_a_cluster(address: str) -> CorralError:
    return CorralError(
        "not_a_cluster", f"{address} holds no cluster. Check the address and the network."
    )


def unpack(address: str, ledger: int, balance: int, entries: Mapping[bytes, bytes]) -> Reading:
    """Entries that are not a cluster's are counted and left aside. `genuine` is only solvency."""
    data = entries.get(CLUSTER_KEY, b"")
    if len(data) >= _TERMS.size and data[0] > VERSION:
        raise CorralError(
            "newer_cluster", f"{address} is not a cluster that this Corral can read. Update Corral."
        )
    try:
        terms, founder = _terms(data[: _TERMS.size])
        status = _Status(*_STATUS.unpack(data[_TERMS.size :]))
        phase = list(Phase)[status.phase]
    except (struct.error, LookupError, ValueError):
        raise not_a_cluster(address) from None
    members = []
    for slot in (slot for slot in range(MAX_MEMBERS) if status.taken >> slot & 1):
        with suppress(struct.error, LookupError):
            members.append(_member(slot, entries[member_key(slot)], terms, status))
    moment, left = status.moment, None
    if status.start and phase.open:
        # Counted for the ledger that a transaction sent now would join.
        moment, gone = divmod(max(0, ledger + 1 - status.start), terms.moment_ledgers)
        left = terms.moment_ledgers - gone
        if terms.moments and moment >= terms.moments:
            phase, moment, left = Phase.COMPLETED, terms.moments, None
    leading = _leading(members, status.moment)
    owed = sum(each.owed + each.paying + terms.stake * (not each.leaving) for each in members)
    return Reading(
        address=address,
        ledger=ledger,
        terms=terms,
        founder=founder,
        phase=phase,
        genuine=balance >= status.escrow + status.refunding + owed,
        members=tuple(_against(each, leading, status.moment) for each in members),
        moment=moment,
        ledgers_to_rotation=left,
        rotation_due=moment > status.moment,
        majority=leading or (status.majority.hex() if any(status.majority) else ""),
        # Any report would have moved the Hook's moment on, so a whole one passed without any.
        quorum_lost=phase is Phase.EXECUTING
        and (bool(status.quorum_lost) or moment > status.moment + 1),
        balance=balance,
        escrow=status.escrow,
        refunding=status.refunding,
        accrued=status.accrued,
        claimed=max(0, status.accrued - sum(each.accrued - each.claimed for each in members)),
        foreign_entries=len(entries) - 1 - len(members),
    )


def _terms(data: bytes) -> tuple[Terms, str]:
    version, kind, seats, threshold, ledgers, stake, rate, moments, *names = _TERMS.unpack(data)
    terms = Terms(
        kind=KINDS[kind],
        seats=seats,
        moment_ledgers=ledgers,
        stake=stake,
        rate=rate,
        moments=moments,
        threshold=threshold,
        contract=names[1].hex(),
    )
    if version != VERSION or terms.fault():
        raise ValueError("not terms")
    return terms, address_of(names[0])


def _member(slot: int, data: bytes, terms: Terms, status: _Status) -> Member:
    fields = _MEMBER.unpack(data)
    account, payout, node, endpoint, token, checkpoint, reported, _joined = fields[:8]
    standing, leaving, _burnt, failed, accrued, _burn, owed, paying, *_ = fields[8:]
    unclaimed = max(0, owed + paying - (terms.stake if leaving else 0))
    return Member(
        slot=slot,
        account=address_of(account),
        payout=address_of(payout),
        token=token.hex().upper(),
        node_key="ed" + node.hex(),
        endpoint=_endpoint(endpoint),
        seated=bool(status.seated >> slot & 1),
        leaving=bool(leaving),
        checkpoint=checkpoint.hex() if reported else "",
        checkpoint_moment=reported - 1 if reported else None,
        standing=list(Standing)[standing],
        accrued=accrued,
        claimed=max(0, accrued - unclaimed),
        owed=owed,
        paying=paying,
        payout_failed=bool(failed),
    )


def _endpoint(data: bytes) -> str:
    try:
        return clean_endpoint(data.rstrip(b"\0").decode())
    except (UnicodeError, CorralError):
        return ""


def _leading(members: list[Member], moment: int) -> str:
    """The checkpoint that most seat holders have reported in the uncounted moment, if one is."""
    seated = [member for member in members if member.seated]
    counts = Counter(each.checkpoint for each in seated if each.checkpoint_moment == moment)
    return next((hashed for hashed, count in counts.items() if 2 * count > len(seated)), "")


def _against(member: Member, leading: str, moment: int) -> Member:
    if not leading or member.checkpoint_moment != moment:
        return member
    agrees = member.checkpoint == leading
    return replace(member, standing=Standing.AGREES if agrees else Standing.DIVERGES)
