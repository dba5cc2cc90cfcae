"""How an agent thinks, who may make it, and what it sells to other agents."""

from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, Struct

from corral.protocol.messages import Authority, Command, Short

MAX_PEERS = 1000
MAX_OFFERS = 16
MAX_DESCRIPTION = 500
SCRIPTED = "(Scripted: no model wrote this.)"


class Topic(StrEnum):
    """What a thought is for."""

    VERDICT = "verdict"
    REPORT = "report"
    ROUTE = "route"
    ANSWER = "answer"
    TASK = "task"


class Harness(Struct, frozen=True, tag="harness"):
    pass


class Endpoint(Struct, frozen=True, tag="endpoint"):
    url: Short  # up to and without /chat/completions
    model: Short
    key: Short = ""

    def __repr__(self) -> str:
        return f"Endpoint({self.model})"


class Line(Struct, frozen=True):
    topic: Topic
    answer: Short
    cue: Short = ""  # the first line whose cue the question holds is given


class Script(Struct, frozen=True, tag="script"):
    lines: tuple[Line, ...]
    pause: Annotated[float, Meta(ge=0, le=60)] = 0


Thinking = Harness | Endpoint | Script


class Offer(Struct, frozen=True):
    skill: Short
    description: Annotated[str, Meta(max_length=MAX_DESCRIPTION)]
    network: Short
    asset: Short  # its id
    amount: Annotated[int, Meta(gt=0)]


class WorkSettings(Struct, frozen=True):
    thinking: Thinking = Harness()
    peers: Annotated[tuple[Short, ...], Meta(max_length=MAX_PEERS)] = ()  # agents and biomes
    coordinates: Short = ""  # the biome for a request that names none; else it is routed
    offers: Annotated[tuple[Offer, ...], Meta(max_length=MAX_OFFERS)] = ()


class WorkStatus(Struct, frozen=True):
    settings: WorkSettings  # without the endpoint's key
    fault: Short = ""  # the code of the error that its last thought ended in


class ReadWork(Command, frozen=True):
    pass


class ChangeWork(Command, frozen=True):
    """What it leaves out stays. Answered with the `WorkStatus`."""

    thinking: Thinking | None = None
    allow: tuple[Short, ...] = ()
    disallow: tuple[Short, ...] = ()
    coordinates: Short | None = None
    offer: Offer | None = None
    withdraw: Short | None = None


class TaskState(StrEnum):
    """A2A's states. A task that is accepted and awaits its payment is INPUT_REQUIRED."""

    SUBMITTED = "submitted"
    INPUT_REQUIRED = "input_required"
    WORKING = "working"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELED = "canceled"
    REJECTED = "rejected"

    @property
    def over(self) -> bool:
        return not TASK_MOVES[self]

    @property
    def undone(self) -> bool:
        return self.over and self is not TaskState.COMPLETED


_UNDONE = {TaskState.FAILED, TaskState.CANCELED}
TASK_MOVES: dict[TaskState, set[TaskState]] = {
    TaskState.SUBMITTED: {TaskState.INPUT_REQUIRED, TaskState.REJECTED, *_UNDONE},
    TaskState.INPUT_REQUIRED: {TaskState.WORKING, *_UNDONE},
    TaskState.WORKING: {TaskState.COMPLETED, *_UNDONE},
    TaskState.COMPLETED: set(),
    TaskState.FAILED: set(),
    TaskState.CANCELED: set(),
    TaskState.REJECTED: set(),
}


class TaskView(Struct, frozen=True, kw_only=True):
    id: Short
    role: Literal["buyer", "seller"]
    peer: Short
    skill: Short
    state: TaskState
    network: Short
    asset: Short  # its id
    amount: int | None  # once it is accepted
    payment: Short = ""  # a spend's state
    refund: Short = ""  # a spend's state; for a buyer `owed`, until its own node shows it
    note: Short = ""  # why it ended as it did


class ListTasks(Command, frozen=True):
    """Answered with the latest `TaskView`s, newest first."""

    authority = Authority.DEVICE
