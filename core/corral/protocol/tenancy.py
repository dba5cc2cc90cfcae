"""A daemon on an Evernode host keeps its own lease paid."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from corral.model.addresses import XAHAU_FORM
from corral.model.networks import XAHAU_MAX_UNITS
from corral.protocol.messages import Authority, Command

Units = Annotated[int, Meta(ge=0, le=XAHAU_MAX_UNITS)]


class SetTenancy(Command, frozen=True, kw_only=True):
    """The agent's treasury on `network` holds this lease. An allowance of 0 stops renewal."""

    network: Annotated[str, Meta(max_length=64)]
    governor: Annotated[str, Meta(pattern=rf"\A{XAHAU_FORM}\Z")]
    lease: Annotated[str, Meta(pattern=r"\A[0-9A-F]{64}\Z")]
    allowance: Units  # of EVR, for any 30 days
    paid_until: Annotated[int, Meta(ge=0, le=2**34)]  # in case a node's history does not say


class ShowTenancy(Command, frozen=True):
    """Answered with a `TenancyView`."""

    authority = Authority.DEVICE


class HoldUp(StrEnum):
    """Why a lease that is due is not being renewed."""

    ENDED = "ended"
    NOT_HELD = "not_held"
    ALLOWANCE = "allowance"
    FUNDS = "funds"
    FROZEN = "frozen"
    APPROVAL = "approval"
    UNCONFIRMED = "unconfirmed"
    REFUSED = "refused"
    NODE = "node"

    @property
    def text(self) -> str:
        return _HOLD_UPS[self]


_HOLD_UPS = {
    HoldUp.ENDED: "The lease has ended. Recover the agent on another host.",
    HoldUp.NOT_HELD: "The agent's treasury does not hold the lease. Set its allowance again.",
    HoldUp.ALLOWANCE: "Its allowance is used up. Raise it, or extend the lease yourself.",
    HoldUp.FUNDS: "Its treasury has too little EVR, or too little XAH for fees. Fund it.",
    HoldUp.FROZEN: "Its treasury is frozen. Unfreeze it, or extend the lease yourself.",
    HoldUp.APPROVAL: "The rent is over its EVR limit, and waits for your approval.",
    HoldUp.UNCONFIRMED: "The host took a payment and did not confirm all of it, so the agent pays "
    "it no more. Move the agent to another host.",
    HoldUp.REFUSED: "The last renewal did not go through. It is tried again within the hour.",
    HoldUp.NODE: "Its daemon cannot read the ledger, and keeps trying.",
}


class TenancyView(Struct, frozen=True):
    allowance: Units = 0
    spent: Units = 0  # of the allowance
    hold_up: HoldUp | None = None
