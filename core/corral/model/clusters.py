"""A cluster as it is shown: what its Hook holds, what its nodes say, and what that means.

Amounts are drops. Node keys are `ed` and 64 hex digits; hashes are lower-case hex.
"""

import re
from enum import StrEnum

from msgspec import Struct

from corral.model.errors import CorralError
from corral.model.text import plural, quoted

MAX_SEATS = 32
MAX_MEMBERS = 48
MAX_ENDPOINT = 60
MIN_STAKE = 10**6  # enough for the fees of a member's payouts
MAX_DROPS = 10**17
MAX_MOMENTS = MAX_MOMENT_LEDGERS = 10**6
DEFAULT_THRESHOLD = 80
NO_CONTRACT = "00" * 32
VOTES = ("synced", "desync", "unreliable", "unknown")


class Kind(StrEnum):
    PERSISTENCE = "persistence"
    COMMISSION = "commission"


class Phase(StrEnum):
    """In the Hook's order. A persistence cluster is never funding or completed."""

    FUNDING = "funding"
    BIDDING = "bidding"
    EXECUTING = "executing"
    COMPLETED = "completed"
    CANCELLED = "cancelled"
    CLOSED = "closed"

    @property
    def open(self) -> bool:
        return self in (Phase.BIDDING, Phase.EXECUTING)

    @property
    def ended(self) -> bool:
        return self in (Phase.COMPLETED, Phase.CANCELLED, Phase.CLOSED)


class Standing(StrEnum):
    """A member's checkpoint against the majority's, in the Hook's order."""

    WAITING = "waiting"  # not judged yet, or there was no majority to judge it by
    AGREES = "agrees"
    DIVERGES = "diverges"
    SILENT = "silent"


class Run(StrEnum):
    """What an agent's daemon says of the contract that it runs for its seat."""

    NONE = ""  # it runs none: the node is the harness's affair
    STARTING = "starting"
    RUNNING = "running"
    HALTED = "halted"
    STOPPED = "stopped"
    FAILED = "failed"
    NOT_LENT = "not_lent"
    NO_PROGRAM = "no_program"
    NOT_ISOLATED = "not_isolated"
    UNKNOWN = "unknown"

    @property
    def text(self) -> str:
        return _RUNS.get(self, self.capitalize())


_RUNS = {
    Run.HALTED: "Halted: its node has closed no ledger for a minute",
    Run.STOPPED: "Stopped: it has no seat",
    Run.FAILED: "Ended by itself, and starts again; its log is in the workspace, under contracts/",
    Run.NOT_LENT: "Waits for you: have it join with no node key, to lend its node",
    Run.NO_PROGRAM: "Not started: the workspace has no executable contracts/HASH with that hash",
    Run.NOT_ISOLATED: "Not started: its daemon has no user to run programs as",
    Run.UNKNOWN: "Unknown: its daemon could not be asked",
}


class Terms(Struct, frozen=True, kw_only=True):
    kind: Kind
    seats: int
    moment_ledgers: int
    stake: int = MIN_STAKE
    rate: int = 0  # a commission's pay for one seat and moment
    moments: int = 0  # a commission's length
    threshold: int = DEFAULT_THRESHOLD  # the percentage of the UNL that a HotPocket ledger needs
    contract: str = NO_CONTRACT  # the hash of the program that members are to run

    @property
    def budget(self) -> int:
        return self.seats * self.rate * self.moments

    def fault(self) -> str:
        """Why the Hook would refuse these terms, if it would."""
        paid = self.kind is Kind.COMMISSION
        rules = {
            f"It has 1 to {MAX_SEATS} seats.": 1 <= self.seats <= MAX_SEATS,
            f"A moment lasts 2 to {MAX_MOMENT_LEDGERS} ledgers.": (
                2 <= self.moment_ledgers <= MAX_MOMENT_LEDGERS
            ),
            "The stake is 1 XAH or more, and no more than exists.": (
                MIN_STAKE <= self.stake <= MAX_DROPS
            ),
            "The threshold is 1 to 100 percent.": 1 <= self.threshold <= 100,
            f"A commission has a rate and lasts 1 to {MAX_MOMENTS} moments.": (
                not paid or (self.rate > 0 and 1 <= self.moments <= MAX_MOMENTS)
            ),
            "Only a commission has a rate and a length.": paid or self.rate == self.moments == 0,
            "It cannot pay more XAH than exists.": self.budget <= MAX_DROPS,
        }
        return next((rule for rule, kept in rules.items() if not kept), "")


class Node(Struct, frozen=True, kw_only=True):
    """A HotPocket node's own word. `vote` is one of `VOTES`, or `unreachable`."""

    vote: str
    ledger: int | None = None
    ledger_hash: str = ""
    round_seconds: float = 0
    peers: tuple[str, ...] = ()  # lags, and can be empty on a healthy node
    unl: tuple[str, ...] = ()
    trouble: str = ""


class Member(Struct, frozen=True, kw_only=True):
    slot: int
    account: str
    payout: str
    token: str
    node_key: str
    endpoint: str
    seated: bool
    leaving: bool = False
    checkpoint: str = ""  # the latest that it reported
    checkpoint_moment: int | None = None
    standing: Standing = Standing.WAITING  # by this moment's reports, or else the last count
    accrued: int = 0
    claimed: int = 0
    owed: int = 0  # what a claim would send now; with the stake once it is leaving
    paying: int = 0  # on its way
    payout_failed: bool = False
    agent_id: str = ""  # if it is one of the owner's
    name: str = ""
    node: Node | None = None
    run: Run = Run.NONE


class Reading(Struct, frozen=True, kw_only=True):
    """A cluster at one validated ledger."""

    address: str
    ledger: int
    terms: Terms
    founder: str
    phase: Phase
    genuine: bool  # its one Hook is Corral's, installed as Corral installs it, and it is solvent
    members: tuple[Member, ...]  # in ring order
    moment: int
    ledgers_to_rotation: int | None  # None when no moments are passing
    rotation_due: bool  # a moment has ended, and the next transaction counts it
    majority: str  # by this moment's reports, or else the last count; "" if there is none
    quorum_lost: bool  # the last count found no majority
    balance: int
    escrow: int
    refunding: int
    accrued: int
    claimed: int
    foreign_entries: int = 0

    @property
    def seated(self) -> tuple[Member, ...]:
        return tuple(member for member in self.members if member.seated)

    @property
    def unl(self) -> tuple[str, ...]:
        return tuple(member.node_key for member in self.seated)

    @property
    def can_fail(self) -> int | None:
        """How many more nodes can stop before consensus does; below 0 once it has.

        Nodes count by the UNL that they run with, which can lag behind the Hook's. It is None
        while no seated member's node has answered.
        """
        lists = [member.node.unl for member in self.seated if member.node and member.node.unl]
        if not lists:
            return None
        unl = max(lists, key=lists.count)
        nodes = [each.node for each in self.members if each.node and each.node_key in unl]
        spare = sum(node.vote == "synced" for node in nodes) - quorum(
            len(unl), self.terms.threshold
        )
        return max(spare, -1)

    @property
    def concern(self) -> str:
        """The worst that is wrong with it now, if anything is."""
        diverging = sum(each.standing is Standing.DIVERGES for each in self.members)
        running = self.phase is Phase.EXECUTING
        concerns = {
            "Its Hook is not Corral's, or it holds less than it owes.": not self.genuine,
            "Too few nodes are in step to close a ledger.": running and _halted(self),
            "No checkpoint had a majority in the last moment.": self.quorum_lost,
            f"The state of {plural(diverging, 'member')} diverged.": running and diverging > 0,
        }
        return next((text for text, present in concerns.items() if present), "")

    def member(self, account: str) -> Member | None:
        return next((each for each in self.members if each.account == account), None)


class Sample(Struct, frozen=True):
    """One moment on the strip of convergence."""

    moment: int
    time: float
    agreeing: int
    diverging: int
    silent: int


class Alert(Struct, frozen=True):
    kind: str  # quorum_lost, divergence or seat_lost
    text: str
    time: float
    account: str = ""


class Cluster(Struct, frozen=True, kw_only=True):
    """What the owner's store keeps of a cluster."""

    network: str
    address: str
    name: str
    reading: Reading | None = None
    read_at: float = 0
    first_read: tuple[int, float] | None = None  # a ledger and its time, to measure the pace by
    rotation_at: float | None = None  # an estimate, from that pace
    trouble: str = ""  # why the last refresh failed
    history: tuple[Sample, ...] = ()
    alerts: tuple[Alert, ...] = ()  # oldest first


def quorum(nodes: int, threshold: int) -> int:
    return max(1, -(-nodes * threshold // 100))


def alerts_between(before: Reading | None, after: Reading, name: str, now: float) -> list[Alert]:
    """What has gone wrong since `before`. A seat that merely rotates is no loss."""
    if after.phase is not Phase.EXECUTING:
        return []
    found = []
    if after.quorum_lost and not (before and before.quorum_lost):
        text = f"{name} lost its quorum: no checkpoint had a majority in the last moment."
        found.append(Alert("quorum_lost", text, now))
    if _halted(after) and not (before and _halted(before)):
        text = f"{name} lost its quorum: too few of its nodes are in step to close a ledger."
        found.append(Alert("quorum_lost", text, now))
    for member in after.members:
        was = before.member(member.account) if before else None
        who = member.name or member.account
        if member.standing is Standing.DIVERGES and not (was and was.standing is member.standing):
            text = f"{who}'s state differs from the majority's in {name}."
            found.append(Alert("divergence", text, now, member.account))
        causes = {Standing.DIVERGES: "its state diverged", Standing.SILENT: "it fell silent"}
        if was and was.seated and not member.seated and member.standing in causes:
            text = f"{who} lost its seat in {name}: {causes[member.standing]}."
            found.append(Alert("seat_lost", text, now, member.account))
    return found


def _halted(reading: Reading) -> bool:
    return reading.can_fail is not None and reading.can_fail < 0


def parse_endpoint(text: str) -> tuple[str, int]:
    """The host and port in `node.example:8081`, `wss://node.example:8081/` or `[::1]:8081`."""
    plain = text[:200].strip().lower().removeprefix("wss://").removesuffix("/")
    match = re.fullmatch(r"(?:([a-z0-9][a-z0-9.-]*)|\[([0-9a-f:]+)\]):([0-9]{1,5})", plain)
    if not match or len(plain) > MAX_ENDPOINT or not 0 < int(match[3]) < 2**16:
        raise CorralError(
            "bad_endpoint",
            f"{quoted(text)} is not a node's address. Give its host and user port in at most "
            f"{MAX_ENDPOINT} characters, such as node.example:8081.",
        )
    return match[1] or match[2], int(match[3])


def clean_endpoint(text: str) -> str:
    """As it is published. A member need not publish one."""
    if not text.strip():
        return ""
    host, port = parse_endpoint(text)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def parse_node_key(text: str) -> str:
    # Not quoted back: the private key starts with `ed` too.
    if not (match := re.fullmatch("(?:ed)?([0-9a-f]{64})", "".join(text[:200].lower().split()))):
        raise CorralError(
            "bad_node_key",
            "That is not a HotPocket node's public key, which is `ed` and 64 hex digits. "
            "Copy `public_key` from the node's hp.cfg.",
        )
    return "ed" + match[1]


def parse_hash(text: str) -> str:
    if not (match := re.fullmatch("(?:0x)?([0-9a-f]{64})", "".join(text[:200].lower().split()))):
        raise CorralError("bad_hash", f"{quoted(text)} is not a hash. Give its 64 hex digits.")
    return match[1]
