"""Selectors: routing a question to one expert, and being that expert."""

import re
import time

from corral.agent.work.book import Job
from corral.agent.work.desk import Desk
from corral.hermes.archive import Message
from corral.hermes.bodies import MAX_TEXT, ExpertReply, ExpertRequest, FinalResponse, Request
from corral.model.errors import CorralError
from corral.protocol.work import Topic

_MAX_REASON = 1000
_NAME = r"[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"
_NAMES = re.compile(rf"(?<![\w.-]){_NAME}")
_CHOICE = re.compile(rf"\bEXPERT[^\w-]{{1,8}}({_NAME}).*", re.IGNORECASE)
_ASK_ROUTE = (
    "Your Anima names experts and says what each is for. Choose the one who should get the "
    "question. Say why in a sentence, then a last line that is EXPERT: and that expert's ENS name."
)
_ASK_ANSWER = "The question was passed to you as the expert. Answer it in a few paragraphs at most."


class Routing(Job, kw_only=True):
    question: str
    timeout: int
    expert: str = ""
    reason: str = ""
    deadline: float = 0  # for the expert
    answer: str | None = None
    problem: str = ""


class Consultation(Job, kw_only=True):
    asked: ExpertRequest
    deadline: float


def on_request(desk: Desk, message: Message, request: Request) -> None:
    if desk.job(Routing, request.request_id) or not desk.admits(message):
        return
    job = Routing(
        id=request.request_id,
        asker=message.sender,
        created=time.time(),
        question=request.markdown,
        timeout=request.timeout,
    )
    desk.save(job)


def on_reply(desk: Desk, sender: str, reply: ExpertReply) -> None:
    job = desk.job(Routing, reply.request_id)
    if job and job.open and job.answer is None and sender == job.expert:
        job.answer = reply.markdown[:MAX_TEXT]
        desk.save(job)


def on_expert_request(desk: Desk, message: Message, asked: ExpertRequest) -> None:
    job_id, deadline = f"{message.sender} {asked.request_id}", message.ts + asked.timeout
    if time.time() < deadline and not desk.job(Consultation, job_id) and desk.admits(message):
        job = Consultation(
            id=job_id, asker=message.sender, created=time.time(), asked=asked, deadline=deadline
        )
        desk.save(job)


async def advise(desk: Desk, job: Consultation) -> None:
    text = await desk.think(job, Topic.ANSWER, _ASK_ANSWER, job.asked.markdown, job.deadline)
    if text is not None:
        desk.post(f"expert {job.id}", job.asker, ExpertReply(job.asked.request_id, text, desk.me))


async def route(desk: Desk, job: Routing) -> None:
    if not job.expert:
        job.problem = await _choose(desk, job)
    if job.expert:
        await desk.work.until(lambda: job.answer is not None, job.deadline - time.time())
        job.problem = f"{job.expert} did not answer in time." if job.answer is None else ""
    job.open = False
    final = FinalResponse(job.id, job.answer or job.problem, None, job.expert, job.reason)
    with desk.book.transaction():
        if job.asker != desk.me:
            desk.post(f"final {job.id}", job.asker, final)
        desk.save(job)


async def _choose(desk: Desk, job: Routing) -> str:
    """Why nobody was asked, if so. The Anima is read anew for each question."""
    named = set(_NAMES.findall((await desk.mailbox.anima() or "").lower())) - {desk.me}
    if not named:
        return f"Nobody was asked: the Anima of {desk.me} names no expert."
    text = await desk.think(job, Topic.ROUTE, _ASK_ROUTE, job.question, job.created + job.timeout)
    if text is None:
        return f"Nobody was asked: {desk.me} did not choose an expert in time."
    choices = list(_CHOICE.finditer(text))
    if not choices or (expert := choices[-1][1].lower()) not in named:
        return f"Nobody was asked: {desk.me} chose no expert that its Anima names."
    try:
        await desk.mailbox.peers.current(expert)
    except CorralError as error:
        if error.code.startswith("node_"):
            raise
        return f"Nobody was asked. {error.message}"
    start, end = choices[-1].span()
    reason = (text[:start].rstrip("*`# \n") or text[choices[-1].end(1) : end]).strip()
    job.expert, job.reason, job.deadline = expert, reason[:_MAX_REASON], time.time() + job.timeout
    asked = ExpertRequest(job.id, job.question, job.asker, job.reason, job.timeout)
    with desk.book.transaction():
        desk.post(f"route {job.id}", expert, asked)
        desk.save(job)
    return ""
