"""What is unwell, worst first. Many agents with one trouble make one line."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from corral.model.text import plural, some
from corral.owner import alarms
from corral.owner.bulk import queue
from corral.owner.context import Owner
from corral.owner.overview.vitals import LOW_DAYS, Vitals, days_text
from corral.owner.records import AgentState

_ONE_BY_ONE = 2


class Trouble(NamedTuple):
    kind: str  # `alarm`, `queue`, or one of `_KINDS`
    title: str  # names no amount
    text: str
    severe: bool = False
    agent_ids: tuple[str, ...] = ()
    alarm: str = ""  # its key


class _Kind(NamedTuple):
    one: str
    many: str
    explain: Callable[[Vitals], str]  # empty for an agent without this trouble


def _stopped(each: Vitals) -> str:
    return each.agent.evidence if each.agent.life is AgentState.STOPPED else ""


def _unreachable(each: Vitals) -> str:
    called = each.agent.life is AgentState.UNREACHABLE and each.agent.link.code
    return each.agent.evidence if called else ""


def _short(each: Vitals) -> str:
    if not each.funds or each.funds.days >= LOW_DAYS:
        return ""
    return f"{days_text(each.funds.days)}, at the pace of the last week."


_KINDS = {
    "stopped": _Kind("has stopped", "have stopped", _stopped),
    "unreachable": _Kind("is unreachable", "are unreachable", _unreachable),
    "funds": _Kind("is low on funds", "are low on funds", _short),
    "backup": _Kind("has no recent copy", "have no recent copy", lambda each: each.backup_alert),
    "frozen": _Kind("is frozen", "are frozen", lambda each: "It cannot spend." * each.agent.frozen),
}


def gather(
    owner: Owner, vitals: Sequence[Vitals], queued: Sequence[queue.Entry] = ()
) -> list[Trouble]:
    found = [
        Trouble("alarm", a.title, a.text, a.severe, (a.agent_id,) * bool(a.agent_id), a.key)
        for a in alarms.standing(owner)
    ]
    for name, kind in _KINDS.items():
        unwell = [(each.agent, text) for each in vitals if (text := kind.explain(each))]
        severe = name == "stopped"
        if len(unwell) > _ONE_BY_ONE:
            title, ids = f"{len(unwell)} agents {kind.many}", tuple(a.id for a, _ in unwell)
            found.append(Trouble(name, title, some([a.name for a, _ in unwell]), severe, ids))
        else:
            found += (Trouble(name, f"{a.name} {kind.one}", t, severe, (a.id,)) for a, t in unwell)
    if queued:
        failed = sum(each.failed for each in queued)
        text = (
            f"{failed} failed, and will not be tried again."
            if failed
            else "Corral keeps trying while its window is open."
        )
        found.append(Trouble("queue", f"{plural(len(queued), 'change')} in the queue", text))
    return sorted(found, key=lambda trouble: not trouble.severe)
