"""What the owner's store holds. Quick to import: the window paints from these."""

import time
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from corral.model.amounts import Asset
from corral.model.life import Rhythm
from corral.model.limits import WalletView
from corral.model.networks import DEFAULT_NETWORK, Network
from corral.model.reports import spend_json
from corral.model.spends import (
    IN_FLIGHT,
    Approval,
    Entry,
    Outcome,
    Problem,
    Spend,
    State,
)
from corral.model.text import roughly
from corral.protocol.messages import Cursor, DaemonInfo


class Wallet(Struct, frozen=True, kw_only=True):
    network: str
    address: str
    factory: str
    view: WalletView | None = None  # from the owner's own node; None until it has answered
    checked: float = 0
    trouble: str = ""  # why the last attempt to read it failed


class Link(Struct, frozen=True, kw_only=True):
    """The channel to a daemon, as last seen by any Corral process on this laptop."""

    up: bool = False
    seen: float = 0
    retry_at: float = 0
    code: str = ""  # why it is down
    message: str = ""


class AgentState(StrEnum):
    ALIVE = "alive"
    UNREACHABLE = "unreachable"  # says nothing of whether it runs
    STOPPED = "stopped"  # the ledger has had no beat for too long
    FROZEN = "frozen"


class Place(Struct, frozen=True, array_like=True, omit_defaults=True):
    """Where Corral has put a daemon: open `host`, with its `python`."""

    host: str
    python: str
    slot: str
    lease: str = ""  # its id, on a leased host


class Site(Struct, frozen=True, array_like=True):
    """One daemon: how it is reached, and the key that it signs with."""

    daemon_key: str
    route: str
    signer: str
    place: Place | None = None


class Starter(Struct, frozen=True, array_like=True):
    """A spare daemon that stands by for an agent. Amounts are in the network's coin."""

    site: Site
    recipient: str  # for age: checkpoints are sealed to it too
    reserve: int
    bounty: int
    bounty_to: str
    enclave: tuple[str, str] | None = None  # its public page, and its compose hash


class Agent(Struct, frozen=True, kw_only=True):
    id: str  # the daemon's first public key, in hex
    name: str
    daemon_key: str
    route: str
    info: DaemonInfo  # the daemon's word, but for `signer`, which is pinned at pairing
    wallets: tuple[Wallet, ...] = ()  # the first is the default
    link: Link = Link()
    cursor: Cursor = Cursor()
    freeze_queued: bool = False  # asked for, and not yet known to hold on every ledger
    thaw_queued: bool = False  # its daemon has yet to hear of an unfreeze
    rhythm: Rhythm = Rhythm()
    place: Place | None = None  # None: it was paired by hand
    starter: Starter | None = None
    tags: tuple[str, ...] = ()

    def wallet(self, network: str) -> Wallet | None:
        return next((wallet for wallet in self.wallets if wallet.network == network), None)

    @property
    def frozen(self) -> bool:
        """Whether a ledger has said so. A daemon's word alone does not count."""
        return any(wallet.view and wallet.view.frozen for wallet in self.wallets)

    @property
    def state(self) -> AgentState:
        return AgentState.FROZEN if self.frozen else self.life

    @property
    def site(self) -> Site:
        return Site(self.daemon_key, self.route, self.info.signer, self.place)

    @property
    def pulse_wallet(self) -> Wallet | None:
        """Its first on an EVM network, or else its first."""
        return min(self.wallets, key=lambda each: not each.address.startswith("0x"), default=None)

    @property
    def replaced(self) -> bool:
        """Whether the ledger was last seen to name another signer than this daemon's."""
        wallet = self.pulse_wallet
        return bool(wallet and wallet.view and wallet.view.signer != self.info.signer)

    @property
    def silence(self) -> int | None:
        """Seconds since the last beat, by the ledger's clock.

        None unless its node answered when last asked, and that was after the channel went down.
        """
        wallet = self.pulse_wallet
        if not wallet or not wallet.view or wallet.trouble or wallet.checked < self.link.seen:
            return None
        return max(0, wallet.view.time - wallet.view.last_pulse)

    @property
    def life(self) -> AgentState:
        """Alive, unreachable or stopped, whether or not it is frozen."""
        if self.link.up:
            return AgentState.ALIVE
        stopped = (self.silence or 0) > self.rhythm.stopped_after
        return AgentState.STOPPED if stopped else AgentState.UNREACHABLE

    @property
    def recoverable(self) -> bool:
        """Whether to offer Recover: two beats missed, with the channel down."""
        return not self.link.up and (self.silence or 0) > 2 * self.rhythm.every

    @property
    def evidence(self) -> str:
        """How `life` is known."""
        if self.link.up:
            return "Its daemon answers on the channel."
        down, wallet = "Its daemon does not answer", self.pulse_wallet
        if not wallet:
            return f"{down}, and it has no wallet that keeps a pulse."
        if (silence := self.silence) is None:
            why = "its node does not answer" if wallet.trouble else "it has not been read since"
            return f"{down}. Its pulse on {wallet.network} is unknown: {why}."
        last = f"its last beat on {wallet.network} was {roughly(silence)} ago"
        if self.life is AgentState.STOPPED:
            return f"{down}, and {last} by the ledger's clock."
        if self.recoverable:
            return f"{down}, and it has missed two beats or more: {last}."
        return f"{down}, but {last}, so it may well be running."


class Request(Struct, frozen=True, kw_only=True):
    """A spend: what its daemon reports, what the owner signed and what the ledger says."""

    agent_id: str
    reported: Spend
    approval: Approval | None = None
    withheld: bool = False  # the owner has asked to cancel it, so it is never sent again
    lost: bool = False  # another device's denial reached the daemon before `approval` did
    lapsed: State | None = None  # the ledger says that `approval` can no longer be used
    entry: Entry | None = None  # from the owner's own node, once it has its confirmations
    decided_at: int = 0  # the ledger's time when `entry` or `lapsed` was first seen
    final: bool = False

    @property
    def id(self) -> str:
        return self.reported.payment.id

    @property
    def live(self) -> bool:
        """Whether a signed approval could still be used, whatever the daemon says."""
        return self.approval is not None and self.lapsed is None and self.entry is None

    @property
    def overruled(self) -> bool:
        """Denied elsewhere, while the approval that was signed here could still be used."""
        denied = self.live and self.reported.state is State.DENIED
        return denied and (self.lost or not self.withheld)

    @property
    def state(self) -> State:
        """The ledger's word outranks the daemon's."""
        said = self.reported.state
        if self.lost and (self.entry.outcome is Outcome.CANCELLED if self.entry else self.lapsed):
            return State.DENIED  # as on the device that won
        if self.entry:
            return _DECIDED[self.entry.outcome]
        if self.lapsed:
            return self.lapsed
        if said is State.SETTLED:
            return State.SENT
        if self.live and said is State.PENDING:
            return State.UNKNOWN  # signed, but the daemon has not said that it has it
        if self.live and said not in IN_FLIGHT:
            return State.APPROVED
        if said is State.PENDING and time.time() > self.reported.deadline:
            return State.EXPIRED
        return said

    @property
    def in_inbox(self) -> bool:
        return self.live or self.state is State.PENDING

    @property
    def watched(self) -> bool:
        """Whether the ledger still has something to say about it."""
        on_ledger = self.reported.state in (State.SENT, State.UNKNOWN, State.SETTLED)
        return not self.final and bool(on_ledger or self.approval or self.entry)

    @property
    def spend(self) -> Spend:
        """The spend as it is to be shown."""
        problem = self.reported.problem
        if self.entry:
            problem = _PROBLEMS.get(self.entry.outcome)
        elif self.lapsed:
            problem = problem or Problem.VOID
        return replace(self.reported, state=self.state, problem=problem)

    def asset(self, network: Network | None) -> Asset:
        """Symbol and decimals from the owner's own list, never from the daemon."""
        asset_id = self.reported.payment.asset
        known = network.asset_by_id(asset_id) if network else None
        return known or Asset(asset_id, "units of an unknown token", 0)

    def to_json(self, agent: str, network: Network | None) -> dict[str, object]:
        asset = self.asset(network)
        amount = asset.plain(self.reported.payment.amount)
        return spend_json(agent, self.spend, amount, asset.symbol) | {"approval_live": self.live}


_DECIDED = {
    Outcome.PAID: State.SETTLED,
    Outcome.CANCELLED: State.CANCELLED,
    Outcome.OTHER_TERMS: State.FAILED,
    Outcome.UNTRACEABLE: State.UNKNOWN,
}
_PROBLEMS = {Outcome.OTHER_TERMS: Problem.KEY_REUSED, Outcome.UNTRACEABLE: Problem.UNTRACEABLE}


class Settings(Struct, frozen=True, kw_only=True):
    theme: str = "system"  # or "light", "dark"
    auto_lock: int = 600  # seconds without input; 0 is never
    notifications: bool = True
    network: str = DEFAULT_NETWORK  # for new wallets
    demo: bool = False
