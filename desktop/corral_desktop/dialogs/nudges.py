"""Nudges to the owner's phone."""

from corral.model.nudges import DEFAULT_AFTER
from corral.model.text import visible
from corral.owner import nudges
from corral.owner.nudge_book import FLEET, Setting
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form
from corral_desktop.language import later, tr, trn
from corral_desktop.session import Session

_WAITS = (0, DEFAULT_AFTER, 300, 900)


def _wait(seconds: int) -> str:
    return tr("After {time}", time=wording.duration(seconds)) if seconds else tr("At once")


def _entry(
    title: str, key: str, setting: Setting, among: list[nudges.Standing], *more: str
) -> dict[str, object]:
    failing, queued = [each for each in among if each.fault], sum(each.queued for each in among)
    return wording.entry(
        title,
        wording.lines(
            tr("Through {service}", service=setting.service) + f" · {_wait(setting.after)}"
            if setting.service
            else tr("Off"),
            trn("Queued for {n} agent.", "Queued for {n} agents.", queued) if queued else "",
            *(f"{visible(each.agent.name)}: {each.fault}" for each in failing[:3]),
        ),
        key=key,
        badge=tr("Failing") if failing else "",
        tone="danger",
        actions=(later("Send a test"), later("Turn off")) * bool(setting.service) + more,
    )


def entries(session: Session) -> list[dict[str, object]]:
    found = nudges.standing(session.owner, list(session.agents.values()))
    fleet, following = nudges.for_fleet(session.owner), [each for each in found if not each.own]
    own = [
        _entry(
            visible(each.agent.name), each.agent.id, each.setting, [each], later("Follow the fleet")
        )
        for each in found
        if each.own
    ]
    return [_entry(tr("The fleet"), FLEET, fleet, following), *own] if fleet.changed else own


def set_up(session: Session) -> None:
    async def work(answers: Answers) -> str:
        url, agent_id, after = answers.texts
        heard = await nudges.set_url(session.owner, url, agent_id, int(after))
        return f"{visible(heard.summary)} " + tr("Next, send yourself a test.")

    agents = (wording.option(each.id, visible(each.name)) for each in session.agents.values())
    Form(
        session,
        work,
        title=tr("Nudge my phone"),
        text=tr(
            "A nudge names the agent and says that it waits. It has no amount, and nothing can be "
            "approved from it. An agent sends one every 15 minutes at most."
        ),
        action=tr("Turn on"),
        done=tr("Nudges are on"),
        fields=(
            Field(
                tr("Apprise URL"),
                hint=tr(
                    "For ntfy, Pushover, Telegram, Signal, Slack, email and others. Each agent's "
                    "daemon gets it, so use a token that can only send to you."
                ),
                placeholder="ntfys://host/topic",
                secret=True,
            ),
            Field(
                tr("For"),
                options=(wording.option(FLEET, tr("The fleet, and new agents too")), *agents),
            ),
            Field(
                tr("When a request waits"),
                text=str(DEFAULT_AFTER),
                options=tuple(wording.option(str(each), _wait(each)) for each in _WAITS),
            ),
        ),
    ).open()


def act(session: Session, action: str, agent_id: str) -> None:
    async def work(answers: Answers) -> str:
        if action == "Send a test":
            answers.progress(tr("Sending"))
            return visible(await nudges.send_test(session.owner, agent_id))
        change = nudges.turn_off if action == "Turn off" else nudges.follow_fleet
        return visible((await change(session.owner, agent_id)).summary)

    form = Form(session, work, title=tr(action), action=tr("Try again"))
    form.open()
    form.submit([], False)
