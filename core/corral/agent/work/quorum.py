"""Quorums: the coordinator's round, and a member's ballot."""

import re
import time

from msgspec import field

from corral.agent.work.book import Job
from corral.agent.work.desk import Desk
from corral.hermes import bodies
from corral.hermes.archive import Message
from corral.hermes.bodies import (
    MAX_TEXT,
    Deliberate,
    FinalResponse,
    Request,
    Stage,
    StageMeta,
    Tally,
    Verdict,
    Vote,
)
from corral.protocol.work import Topic

_REPORT_SECONDS = 60
_REASONS = 24_000  # characters of all the members' reasons, in what a summary is made from
_VOTE = re.compile(r"\bVERDICT\W{1,8}(agree|disagree|abstain)\b", re.IGNORECASE)
_ASK_VERDICT = (
    "Your group is voting on the question. Give your reasons in a short paragraph, then a last "
    "line that is VERDICT: agree, VERDICT: disagree or VERDICT: abstain."
)
_ASK_REPORT = (
    "Your group has voted. In a short paragraph, say what it concluded and where it differed."
)


class Round(Job, kw_only=True):
    biome: str
    question: str
    timeout: int
    voters: list[str] | None = None  # fixed when it opens
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    closed: bool = False
    report: str | None = None

    @property
    def tally(self) -> Tally:
        return Tally.of(each.verdict for each in self.verdicts.values())

    @property
    def silent(self) -> list[str]:
        return [name for name in self.voters or () if name not in self.verdicts]


class Ballot(Job, kw_only=True):
    asked: Deliberate
    deadline: float


def on_request(desk: Desk, message: Message, request: Request, biome: str) -> None:
    if desk.job(Round, request.request_id) or not desk.admits(message):
        return
    job = Round(
        id=request.request_id,
        asker=message.sender,
        created=time.time(),
        biome=biome,
        question=request.markdown,
        timeout=request.timeout,
    )
    desk.save(job)


def on_verdict(desk: Desk, sender: str, verdict: Verdict) -> None:
    """A voter's first verdict counts, if the voter is still on the roster."""
    job = desk.job(Round, verdict.context_id)
    if not job or job.closed or sender not in job.silent:
        return
    if not (doc := desk.biomes().get(job.biome)) or not desk.seated(sender, doc):
        return
    if verdict.question_hash not in (None, bodies.question_hash(job.question)):
        return
    reasons = verdict.text[: _REASONS // len(job.voters or ())]
    job.verdicts[sender] = Verdict(job.id, bodies.slug(sender), reasons, verdict.verdict)
    meta = StageMeta(slug=bodies.slug(sender), ens=sender, verdict=verdict.verdict)
    with desk.book.transaction():
        desk.post(f"replied {sender} {job.id}", job.biome, Stage("member-replied", job.id, meta))
        desk.save(job)


def on_deliberate(desk: Desk, message: Message, asked: Deliberate) -> None:
    job_id, deadline = f"{message.sender} {asked.context_id}", message.ts + asked.timeout
    if time.time() < deadline and not desk.job(Ballot, job_id) and desk.admits(message):
        job = Ballot(
            id=job_id, asker=message.sender, created=time.time(), asked=asked, deadline=deadline
        )
        desk.save(job)


async def vote(desk: Desk, job: Ballot) -> None:
    """Without a thought the member stays silent: the daemon makes up no abstention."""
    asked, question = job.asked, job.asked.context_markdown
    doc = desk.biomes().get(asked.biome or "")
    biome = doc.name if doc and desk.seated(job.asker, doc) else None
    text = await desk.think(job, Topic.VERDICT, _ASK_VERDICT, question, job.deadline, biome)
    if text is None or not await desk.still_allows(job.asker, biome):
        return
    said = Vote((_VOTE.findall(text) or [Vote.ABSTAIN])[-1].lower())
    digest = bodies.question_hash(question)
    verdict = Verdict(asked.context_id, bodies.slug(desk.me), text, said, digest)
    job.open = False
    with desk.book.transaction():
        if biome:
            desk.post(f"verdict {job.id}", biome, verdict)
        if job.asker == desk.me:
            on_verdict(desk, desk.me, verdict)
        else:
            desk.post(f"verdict {job.id}", job.asker, verdict)
        desk.save(job)


async def coordinate(desk: Desk, job: Round) -> None:
    if job.voters is None:
        if job.biome in desk.biomes():
            await desk.mailbox.rooms.refresh(job.biome)
        doc = desk.biomes().get(job.biome)
        if not doc or not (job.asker == desk.owner or desk.seated(job.asker, doc)):
            return _finish(desk, job, "Nobody was asked: we are not both members of that biome.")
        _open(desk, job, [name for name in doc.roster if name not in (job.asker, desk.owner)])
    if not job.closed:
        await desk.work.until(lambda: not job.silent, job.created + job.timeout - time.time())
        job.closed = True
        desk.save(job)
    count = f"{job.tally}." + (f" Silent: {', '.join(job.silent)}." if job.silent else "")
    summary = None
    if job.verdicts:
        votes = (f"{name} ({v.verdict}): {v.text}" for name, v in job.verdicts.items())
        record = "\n\n".join([f"Question: {job.question}", f"Tally: {count}", *votes])
        deadline = time.time() + min(job.timeout, _REPORT_SECONDS)
        summary = await desk.think(job, Topic.REPORT, _ASK_REPORT, record, deadline, job.biome)
    if not await desk.still_allows(job.asker, job.biome):
        return _finish(desk, job, "There is no report: we are no longer both in that biome.")
    return _finish(desk, job, f"{count}\n\n{summary or ''}".strip()[:MAX_TEXT])


def _open(desk: Desk, job: Round, voters: list[str]) -> None:
    asked = Deliberate(job.id, job.question, job.biome, job.timeout)
    meta = StageMeta(requester_ens=job.asker, members=voters)
    now = time.time()
    with desk.book.transaction():
        desk.post(f"started {job.id}", job.biome, Stage("started", job.id, meta))
        for name in voters:
            if name == desk.me:
                own, deadline = f"{name} {job.id}", job.created + job.timeout
                desk.save(Ballot(id=own, asker=name, created=now, asked=asked, deadline=deadline))
            else:
                desk.post(f"deliberate {job.id}", name, asked)
        job.voters = voters
        desk.save(job)


def _finish(desk: Desk, job: Round, report: str) -> None:
    job.report, job.closed, job.open = report, True, False
    with desk.book.transaction():
        if job.asker != desk.me:
            desk.post(f"final {job.id}", job.asker, FinalResponse(job.id, report, job.tally))
        desk.save(job)
