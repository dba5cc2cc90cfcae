"""The agent's machine: its load, its harness, its schedules and its log."""

from PySide6.QtCore import QObject, Slot

from corral.model.sizes import format_size
from corral.model.text import visible
from corral.owner import computer
from corral.protocol.computer import HarnessState, Job, Schedule
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Form
from corral_desktop.language import tr, trn
from corral_desktop.session import Session
from corral_desktop.tabs.base import Look, Tab

_LOG_KEPT = 16_000  # characters
_STATES = {
    HarnessState.OFF: (tr("Off"), "muted"),
    HarnessState.REFUSED: (tr("Not started"), "danger"),
    HarnessState.BOOTING: (tr("Starting"), "accent"),
    HarnessState.RUNNING: (tr("Running"), "ok"),
    HarnessState.READY: (tr("Ready"), "ok"),
    HarnessState.WAITING: (tr("Stopped"), "caution"),
}


class Computer(Tab):
    def __init__(self, session: Session, parent: QObject, agent_id: str) -> None:
        super().__init__(session, parent, agent_id)
        self._log = ""
        self._offset: int | None = None
        self.show(
            **dict.fromkeys(("state", "tone", "isolation", "log"), ""),
            harness=wording.UNKNOWN,
            isolated=True,
            canRestart=False,
            gauges=[
                _gauge(name, wording.UNKNOWN, 0, "") for name in ("CPU", tr("Memory"), tr("Disk"))
            ],
            parts=[],
            cron=[],
            wake=[],
        )

    def looks(self) -> list[Look]:
        private = [Look(self._read_schedules, 5), Look(self._read_log, 1)]
        return [Look(self._inspect, 2), *([] if self.session.locked else private)]

    async def _inspect(self) -> None:
        found = await computer.inspect(self.owner, self.agent_id)
        harness, cores = found.harness, trn("of {n} core", "of {n} cores", found.cpu_count)
        state, tone = _STATES[harness.state]
        self.show(
            state=state,
            tone=tone,
            harness=computer.describe_harness(harness),
            isolated=harness.isolated,
            isolation=computer.describe_isolation(harness),
            canRestart=harness.state not in (HarnessState.OFF, HarnessState.REFUSED),
            gauges=[
                _gauge("CPU", f"{found.cpu_percent:.0f}%", found.cpu_percent / 100, cores),
                _room(tr("Memory"), found.memory_free, found.memory_total),
                _room(tr("Disk"), found.disk_free, found.disk_total) | {"low": found.disk_low},
            ],
            parts=[{"label": visible(p.name), "text": visible(p.version)} for p in found.parts],
        )

    async def _read_schedules(self) -> None:
        both = await computer.schedules(self.owner, self.agent_id)
        self.show(cron=_schedule(both.cron), wake=_schedule(both.wake))

    async def _read_log(self) -> None:
        page = await computer.log(self.owner, self.agent_id, self._offset)
        gap = (
            tr("[{size} left out]", size=format_size(page.skipped)) + "\n"
            if page.skipped and self._log
            else ""
        )
        self._log = (self._log + gap + visible(page.text, lines=True))[-_LOG_KEPT:]
        self._offset = page.offset
        self.show(log=self._log.rstrip())

    @Slot()
    def restart(self) -> None:
        async def work(_answers: Answers) -> None:
            await computer.restart(self.owner, self.agent_id)

        Form(
            self.session,
            work,
            title=tr("Restart the harness?"),
            text=tr("What it is doing is cut off. Then boot.sh runs, and it starts afresh."),
            action=tr("Restart now"),
        ).open()


def _gauge(label: str, text: str, share: float, note: str) -> dict[str, object]:
    return {"label": label, "text": text, "share": share, "note": note, "low": False}


def _room(label: str, free: int, total: int) -> dict[str, object]:
    used = max(0, total - free) / (total or 1)
    return _gauge(
        label,
        tr("{size} free", size=format_size(free)),
        used,
        tr("of {size}", size=format_size(total)),
    )


def _schedule(schedule: Schedule) -> list[dict[str, object]]:
    bad = [
        wording.entry(
            tr("Line {line}", line=each.line) if each.line else tr("The whole file"),
            badge=tr("Not run"),
            tone="danger",
            output=visible(each.problem),
        )
        for each in schedule.bad_lines
    ]
    return [*bad, *map(_job, schedule.jobs)]


def _job(job: Job) -> dict[str, object]:
    last = next(iter(job.runs), None)
    lines = [tr("Next run: {when}.", when=wording.moment(job.next_run))] if job.next_run else []
    if last:
        lines.append(
            tr(
                "Last run: {ago}; it {ended}.",
                ago=wording.ago(last.started),
                ended=computer.describe_run(last),
            )
        )
    failed = last and last.status != 0
    return wording.entry(
        visible(job.text),
        " ".join(lines),
        badge=tr("Running") if job.running else tr("Failed") if failed else "",
        tone="accent" if job.running else "caution",
        output=visible(last.output, lines=True).rstrip() if last else "",
    )
