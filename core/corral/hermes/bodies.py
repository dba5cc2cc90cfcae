"""What quorums and selectors write inside envelopes, in Hermes's own shapes. Light to import.

Fields marked "ours" are additions that other Hermes programs pass over.
"""

import hashlib
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from corral.model.nesting import decode_shallow

TIMEOUT = 90
MAX_TIMEOUT = 3600
MAX_TEXT = 16_000  # characters: even with every one escaped, a body fits an envelope
Id = Annotated[str, Meta(min_length=1, max_length=128)]
Name = Annotated[str, Meta(max_length=255)]
Question = Annotated[str, Meta(max_length=MAX_TEXT)]
Seconds = Annotated[int, Meta(ge=1, le=MAX_TIMEOUT)]
Count = Annotated[int, Meta(ge=0, le=2**20)]


class Vote(StrEnum):
    AGREE = "agree"
    DISAGREE = "disagree"
    ABSTAIN = "abstain"


class Tally(Struct, frozen=True):
    agree: Count = 0
    disagree: Count = 0
    abstain: Count = 0

    @classmethod
    def of(cls, votes: Iterable[Vote | None]) -> "Tally":
        return cls(*map(list(votes).count, Vote))

    def __str__(self) -> str:
        return f"{self.agree} agree, {self.disagree} disagree, {self.abstain} abstain"


class _Body(Struct, frozen=True, tag_field="kind", rename="camel", omit_defaults=True):
    pass


class Request(_Body, frozen=True, tag="request"):
    request_id: Id
    markdown: Question
    target_biome: Name | None = None
    timeout: Seconds = TIMEOUT  # ours
    voters: tuple[Name, ...] = ()  # ours: the asker's own note of whom it expects to hear


class Deliberate(_Body, frozen=True, tag="deliberate"):
    context_id: Id
    context_markdown: Question
    biome: Name | None = None  # ours: post the verdict there too, for every member to verify
    timeout: Seconds = TIMEOUT  # ours


class Verdict(_Body, frozen=True, tag="verdict"):
    context_id: Id
    slug: str  # self-declared, so never counted by
    text: str
    verdict: Vote
    question_hash: str | None = None  # ours: a coordinator cannot swap the question unseen


class StageMeta(Struct, frozen=True, rename="camel", omit_defaults=True):
    requester_ens: str | None = None
    members: list[str] | None = None
    slug: str | None = None
    ens: str | None = None
    verdict: Vote | None = None


class Stage(_Body, frozen=True, tag="stage"):
    stage: str
    context_id: Id
    meta: StageMeta


class ExpertRequest(_Body, frozen=True, tag="expert-request"):
    request_id: Id
    markdown: Question
    requester_ens: Name
    reason: Question
    timeout: Seconds = TIMEOUT  # ours


class ExpertReply(_Body, frozen=True, tag="expert-reply"):
    request_id: Id
    markdown: str
    expert_ens: str


class FinalResponse(_Body, frozen=True, tag="final-response"):
    request_id: Id
    markdown: str
    tally: Tally | None = None
    expert_ens: Name | None = None
    reason: str | None = None


class A2A(_Body, frozen=True, tag="a2a"):
    """Ours: a step of a paid task."""


Body = Request | Deliberate | Verdict | Stage | ExpertRequest | ExpertReply | FinalResponse | A2A


def encode(body: Body) -> str:
    return msgspec.json.encode(body).decode()


def decode(text: str) -> Body | None:
    """None for plain text, and for anything else that is not one of these."""
    if not text.lstrip().startswith("{"):
        return None
    try:
        body: Body = decode_shallow(text.encode(), Body)
    except ValueError:
        return None
    return body


def question_hash(question: str) -> str:
    return hashlib.sha256(question.encode()).hexdigest()


def slug(name: str) -> str:
    return name.partition(".")[0]


def readable(text: str, questions: Mapping[str, str] | None = None) -> str:
    """A message as a conversation shows it. All of it is still its sender's word.

    A vote is opened by its id alone. `questions` has the words of those that the reader knows.
    """
    match decode(text):
        case Request(markdown=said) | ExpertRequest(markdown=said):
            return f"Asks: {said}"
        case Deliberate(context_markdown=said):
            return f"Asks for a verdict: {said}"
        case Verdict(verdict=vote, text=said):
            return f"Votes {vote}: {said}"
        case Stage(stage="started", context_id=about) if questions and about in questions:
            return f"Opens a vote on: {questions[about]}"
        case Stage(stage="started"):
            return "Opens a vote."
        case Stage(meta=StageMeta(ens=str(member), verdict=Vote() as vote)):
            return f"Counts {vote} from {member}."
        case ExpertReply(markdown=said) | FinalResponse(markdown=said):
            return said
        case A2A():
            return "A message about a paid task."
    return text
