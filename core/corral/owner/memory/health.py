"""How old the newest copy off an agent's machine is, and whether that is too old. No I/O."""

import time

from msgspec import Struct

from corral.model.sizes import format_size
from corral.model.text import plural, roughly
from corral.owner.context import Owner
from corral.owner.memory import book
from corral.owner.memory.records import Received

MOST_BEHIND = 15 * 60  # that the copies may lag a daemon which has something newer
MOST_UNREACHED = 86400  # that the newest copy may be old while the daemon cannot be asked
MOST_QUIET = 7 * 86400  # and while it says that nothing has changed, which nobody can check
MOST_OVERDUE = 86400  # that a permanent store may lag beyond its own interval
SAME_FILES = "They hold the same files. Anything added is the daemon's own records."
_FAULTS = {
    "checkpoint_too_large": "Its workspace is too large for a checkpoint. Move bulk data out, or "
    "mark its folder with a CACHEDIR.TAG file.",
    "store_full": "Its disk is full. Free some space there.",
    "no_checkpoints": "It has no key to seal them to yet. Unlock Corral while it is connected.",
    "backup_worker_failed": "Its workspace cannot be read. Check that the harness's user can.",
}


class Health(Struct, frozen=True):
    newest: Received | None  # that has a copy which this computer has read
    age: float | None
    current: bool  # the daemon has named none newer, and no trouble
    summary: str
    alert: str  # empty while all is well


def fault_text(code: str) -> str:
    return _FAULTS.get(code, "Check its disk. Its log on the agent's machine says more.")


def contents_text(files: int, size: int) -> str:
    """A checkpoint's count is of the workspace alone, and its size is of everything."""
    return f"{plural(files, 'file')} and the daemon's own records, {format_size(size)} in all"


def missed_text(count: int) -> str:
    return (
        f"{plural(count, 'path')} could not be read as usual, and may be stale or absent in it; "
        "`corral memory drill` says more."
    )


def health(owner: Owner, agent_id: str, now: float | None = None) -> Health:
    now = time.time() if now is None else now
    agent, memory = owner.agent(agent_id), owner.store.memory(agent_id)
    newest = next((each for each in owner.store.checkpoints(agent_id) if each.copies), None)
    fault = agent.info.checkpoint_fault
    current = bool(newest and newest.pointer >= agent.info.checkpoint and not fault)
    age = max(0.0, now - newest.made) if newest else None
    summary = "It has no copy off its machine."
    if newest and age is not None:
        where = ", ".join(newest.copies)
        summary = f"The newest copy off its machine is {roughly(age)} old (in: {where})."
        if newest.missed:
            summary += f" {missed_text(newest.missed)}"
    remedy = ""
    if not current and memory.behind_since and now - memory.behind_since > MOST_BEHIND:
        remedy = "Run `corral backup AGENT` to make one, or to see what stops it."
        if fault:
            remedy = f"Its checkpoints fail. {fault_text(fault)}"
    elif age and age > MOST_UNREACHED and not agent.link.up:
        remedy = "Its daemon cannot be reached, so newer work may have no copy. Check its machine."
    elif age and age > MOST_QUIET:
        remedy = "Its daemon says that nothing has changed since. Check that the agent is idle."
    elif late := _overdue(owner, agent_id, now):
        remedy = f"The store {late} is overdue for one. " + memory.faults.get(
            late, "Unlock Corral, or run `corral memory sync`."
        )
    return Health(newest, age, current, summary, f"{summary} {remedy}" if remedy else "")


def _overdue(owner: Owner, agent_id: str, now: float) -> str:
    """A permanent store that has lacked a later checkpoint for longer than it is meant to."""
    for entry in (each for each in book.in_use(owner.store) if each.permanent):
        waiting = now
        for each in owner.store.checkpoints(agent_id):
            if entry.name in each.copies:
                break
            waiting = each.received
        if now - max(waiting, entry.changed / 1000) > entry.terms.every + MOST_OVERDUE:
            return entry.name
    return ""


def review(owner: Owner, agent_id: str) -> Health:
    """Start or stop the clock on lagging copies, and raise or clear the stored alert."""
    memory, found = owner.store.memory(agent_id), health(owner, agent_id)
    since = 0 if found.current else memory.behind_since or time.time()
    if (since, bool(found.alert)) != (memory.behind_since, bool(memory.alert)):
        owner.store.update_memory(agent_id, behind_since=since, alert=found.alert)
    return found
