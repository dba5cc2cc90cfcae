"""A question's standing, worked out from mail that the owner's own mailbox verified.

Light to import. Every text in here but a `summary`, a `label` or a `warning` is someone else's.
"""

from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum

from msgspec import Struct

from corral.hermes import bodies
from corral.hermes.archive import Message
from corral.hermes.bodies import FinalResponse, Request, Stage, Tally, Verdict, Vote

Messages = Callable[..., list[Message]]  # as `Archive.messages`
THREAD = "questions"
GRACE = 120  # seconds past the deadline for the report to be thought of and to arrive


class Basis(StrEnum):
    SIGNED = "signed"  # the member's own signature, checked here
    REPORTED = "reported"  # on the coordinator's word
    WAITING = "waiting"
    SILENT = "silent"


class Progress(StrEnum):
    OPEN = "open"
    ANSWERED = "answered"
    UNANSWERED = "unanswered"  # no report came in time


_LABELS = {
    Basis.SIGNED: "Signed, and verified by you",
    Basis.REPORTED: "On the coordinator's word",
    Basis.WAITING: "No verdict yet",
    Basis.SILENT: "Silent",
}


class Voice(Struct, frozen=True):
    member: str
    verdict: Vote | None
    basis: Basis
    label: str
    text: str


class Question(Struct, frozen=True, kw_only=True):
    id: str
    biome: str | None  # None for one that was put to a selector
    coordinator: str
    question: str
    asked: int
    gives_up: int  # when, without a report, `progress` turns UNANSWERED
    progress: Progress
    voices: tuple[Voice, ...]
    tally: Tally  # of `voices`, whatever the report claims
    summary: str
    report: str | None
    expert: str | None  # a selector's choice and its reason, on its word
    reason: str | None
    warnings: tuple[str, ...]


def _since(messages: Messages, peer: str, seq: int) -> Iterator[Message]:
    while page := messages(peer, after=seq):
        yield from page
        seq = page[-1].seq


def requests(messages: Messages) -> list[tuple[Message, Request]]:
    """What the owner has asked, newest first."""
    return [
        (message, body)
        for message in reversed(messages(None, THREAD, limit=2000))
        if message.outgoing and isinstance(body := bodies.decode(message.text), Request)
    ]


def questions(
    messages: Messages, now: float, biome: str | None = None, limit: int = 20
) -> list[Question]:
    """The latest that the owner asked, newest first: all, or those put to `biome`."""
    asked = [(sent, r) for sent, r in requests(messages) if biome in (None, r.target_biome)][:limit]
    heard: dict[str, list[tuple[Message, bodies.Body]]] = {r.request_id: [] for _, r in asked}
    peers = {peer for sent, r in asked for peer in (sent.peer, r.target_biome) if peer}
    # An answer can be stored before its question, whose sending ends only once that is mined.
    start = min((sent.seq for sent, _ in asked), default=0) - 200
    for peer in peers:
        for message in _since(messages, peer, max(start, 0)):
            match said := None if message.recalled else bodies.decode(message.text):
                case Verdict(context_id=about) | Stage(context_id=about):
                    heard.get(about, []).append((message, said))
                case FinalResponse(request_id=about):
                    heard.get(about, []).append((message, said))
    return [_standing(sent, request, heard[request.request_id], now) for sent, request in asked]


def _standing(
    sent: Message, request: Request, heard: Iterable[tuple[Message, bodies.Body]], now: float
) -> Question:
    coordinator, digest = sent.peer, bodies.question_hash(request.markdown)
    signed: dict[str, Verdict] = {}
    reported: dict[str, Vote] = {}
    astray: set[str] = set()
    final: FinalResponse | None = None
    for message, body in heard:
        in_biome, theirs = message.peer == request.target_biome, message.sender == coordinator
        if isinstance(body, Verdict) and in_biome:
            if body.question_hash == digest:
                signed.setdefault(message.sender, body)
            elif body.question_hash:
                astray.add(message.sender)
        elif isinstance(body, Stage) and in_biome and theirs:
            if body.stage == "member-replied" and body.meta.ens and body.meta.verdict:
                reported.setdefault(body.meta.ens, body.meta.verdict)
        elif isinstance(body, FinalResponse) and theirs:
            final = final or body
    gives_up = sent.ts + request.timeout * (1 if request.target_biome else 2) + GRACE
    late = Progress.UNANSWERED if now >= gives_up else Progress.OPEN
    progress = Progress.ANSWERED if final else late
    voices, warnings = [], []
    for member in request.voters:
        vote, text = None, ""
        if own := signed.get(member):
            basis, vote, text = Basis.SIGNED, own.verdict, own.text
            if reported.get(member, vote) is not vote:
                warnings.append(f"{member} signed {vote}; the coordinator says {reported[member]}.")
        elif member in reported and member not in astray:
            basis, vote = Basis.REPORTED, reported[member]
        else:
            basis = Basis.WAITING if progress is Progress.OPEN else Basis.SILENT
            if member in astray:
                warnings.append(f"{member} signed a verdict on other words. It is not counted.")
        voices.append(Voice(member, vote, basis, _LABELS[basis], text))
    tally = Tally.of(voice.verdict for voice in voices)
    if final and request.target_biome and final.tally not in (None, tally):
        warnings.append(f"The report counts {final.tally}. The mail that you have gives {tally}.")
    return Question(
        id=request.request_id,
        biome=request.target_biome,
        coordinator=coordinator,
        question=request.markdown,
        asked=sent.ts,
        gives_up=gives_up,
        progress=progress,
        voices=tuple(voices),
        tally=tally,
        summary=_summary(coordinator, progress, tally, voices),
        report=final.markdown if final else None,
        expert=final.expert_ens or None if final else None,
        reason=final.reason or None if final else None,
        warnings=tuple(warnings),
    )


def _summary(coordinator: str, progress: Progress, tally: Tally, voices: list[Voice]) -> str:
    count = [voice.basis for voice in voices].count
    parts = []
    if voices:
        rest = (f", {count(b)} {b}" for b in (Basis.WAITING, Basis.SILENT) if count(b))
        parts.append(f"{tally}{''.join(rest)}.")
    if count(Basis.SIGNED):
        parts.append(f"You verified {count(Basis.SIGNED)} by signature.")
    if count(Basis.REPORTED):
        parts.append(f"You have {count(Basis.REPORTED)} on the coordinator's word.")
    if progress is Progress.UNANSWERED:
        parts.append(f"{coordinator} has sent no report. Check that it runs, and allows you.")
    return " ".join(parts) or ("Answered." if progress is Progress.ANSWERED else "Waiting.")
