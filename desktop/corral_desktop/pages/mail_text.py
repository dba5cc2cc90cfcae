"""How mail is worded. Whatever an agent wrote passes through `words` or `line`."""

from collections.abc import Mapping

from corral.hermes import bodies
from corral.hermes.archive import Message
from corral.hermes.bodies import Vote
from corral.model.text import visible
from corral.owner.mail.quorum_reading import Basis, Progress, Question, Voice
from corral.owner.mail.views import Member, NamedAgent
from corral.protocol.work import SCRIPTED
from corral_desktop import wording
from corral_desktop.language import later, number, tr
from corral_desktop.wording import Mark

REVIEW, REMOVE = later("Review key"), later("Remove")
_VOTES = {
    Vote.AGREE: Mark(tr("Agree"), "check", "ok"),
    Vote.DISAGREE: Mark(tr("Disagree"), "x", "danger"),
    Vote.ABSTAIN: Mark(tr("Abstain"), "minus", "muted"),
}
_NO_VOTE = {
    Basis.WAITING: Mark(tr("Waiting"), "hourglass", "muted"),
    Basis.SILENT: Mark(tr("Silent"), "volume-x", "caution"),
}
_PROGRESS = {
    Progress.OPEN: Mark(tr("Open"), "hourglass", "accent"),
    Progress.ANSWERED: Mark(tr("Answered"), "circle-check", "muted"),
    Progress.UNANSWERED: Mark(tr("No report"), "timer-off", "caution"),
}


def words(text: str) -> dict[str, object]:
    """For `Words.qml`. A script's own label becomes a badge."""
    rest = text.replace(f"{SCRIPTED} ", "")[: bodies.MAX_TEXT]
    cut = "\n" + tr("[The rest is left out]") if len(rest) == bodies.MAX_TEXT else ""
    return {"text": visible(rest, lines=True).strip() + cut, "scripted": SCRIPTED in text}


def line(text: str) -> str:
    return visible(" ".join(text[:300].split()))


def gist(said: Message) -> str:
    """For a list. A script's label may lie past the end of the row, so it goes first."""
    if said.outgoing and isinstance(body := bodies.decode(said.text), bodies.Request):
        return tr("You asked: {markdown}", markdown=line(body.markdown))
    shown = words(bodies.readable(said.text))
    text = line(str(shown["text"])) or tr("(Empty)")
    return (
        tr("You: {text}", text=text)
        if said.outgoing
        else tr("Scripted: {text}", text=text)
        if shown["scripted"]
        else text
    )


def message(said: Message, questions: Mapping[str, str]) -> dict[str, object]:
    who = tr("You") if said.outgoing else visible(said.sender)
    return words(bodies.readable(said.text, questions)) | {
        "heading": f"{who} · {wording.moment(said.ts)}",
        "ours": said.outgoing,
    }


def question(asked: Question) -> dict[str, object]:
    """For `Ballot.qml`."""
    return {
        **_PROGRESS[asked.progress]._asdict(),
        "heading": tr("You asked · {when}", when=wording.moment(asked.asked)),
        "text": visible(asked.question, lines=True),
        "summary": asked.summary,
        "warnings": visible("\n".join(asked.warnings), lines=True),
        "voices": [_voice(voice) for voice in asked.voices],
        "reporter": tr("Report from {coordinator}", coordinator=visible(asked.coordinator)),
        "report": words(asked.report or ""),
    }


def _voice(voice: Voice) -> dict[str, object]:
    mark = _VOTES[voice.verdict] if voice.verdict else _NO_VOTE[voice.basis]
    basis = f" · {voice.label}" if voice.verdict else ""
    return {
        **words(voice.text.removesuffix(f"VERDICT: {voice.verdict}")),  # the badge says it
        **mark._asdict(),
        "heading": visible(voice.member) + basis,
        "voted": bool(voice.verdict),
    }


def dropped(counts: Mapping[str, int]) -> str:
    """One reason on each line, the commonest first."""
    ranked = sorted(counts.items(), key=lambda pair: -pair[1])
    return "\n".join(
        f"{line(why).replace('_', ' ').capitalize()}: {number(n)}" for why, n in ranked
    )


def member(who: Member, agent: str, *, removable: bool) -> dict[str, object]:
    """`agent` is what the owner calls it, if it is one of ours."""
    whose = (
        tr("You")
        if who.is_you
        else tr("Your agent {agent}", agent=visible(agent))
        if agent
        else tr("Not yours")
    )
    if who.gone:
        whose = tr("Removed from your fleet, yet still a member")
    key = tr("has the current key") if who.holds_key else tr("does not have the current key")
    if who.key_changed and who.holds_key:
        key = tr("only its old keys open the biome")
    return wording.entry(
        visible(who.name),
        f"{whose} · {key}",
        key=who.name,
        badge=tr("Key changed") if who.key_changed else "" if who.holds_key else tr("No key"),
        tone="caution",
        actions=(REVIEW,) * who.key_changed + (REMOVE,) * (removable and not who.is_you),
    )


def changed_key(name: str, text: str) -> dict[str, object]:
    return wording.entry(
        line(name), text, key=name, badge=tr("Key changed"), tone="caution", actions=(REVIEW,)
    )


def fees(named: NamedAgent) -> str:
    return tr("Left for the fees of its mail: {fees}", fees=named.fees or wording.UNKNOWN)


def lacks(named: NamedAgent) -> str:
    if named.waiting:
        return tr("Its daemon has yet to get its keys, or news of a biome. Corral keeps trying.")
    return tr("It is about to run out of fees. Refill them.") if named.fees_low else ""
