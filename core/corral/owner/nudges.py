"""Having agents nudge the owner's phone."""

import time
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from corral.model.errors import CorralError
from corral.model.nudges import DEFAULT_AFTER, LONGEST_AFTER, parse_url, service_of
from corral.owner import nudge_book
from corral.owner.audit.log import record
from corral.owner.context import Owner, finishing
from corral.owner.nudge_book import FLEET, Setting
from corral.owner.records import Agent
from corral.owner.telling import Heard, tell
from corral.protocol.nudging import SendTestNudge

_TEST_TIMEOUT = 100  # a daemon may be busy with another nudge first
_BAD_URL = "Apprise cannot use that URL. Check it against Apprise's page for the service."
_NOT_TAKEN = (
    "The service did not take the nudge. Check the URL, and that the agent's machine can reach it."
)


class Standing(Struct, frozen=True):
    agent: Agent
    setting: Setting
    own: bool  # not the fleet's

    @property
    def queued(self) -> bool:
        return self.agent.info.nudges < self.setting.changed

    @property
    def fault(self) -> str:
        return "" if self.queued else _worded(self.agent.info.nudge_fault)


def _worded(fault: str) -> str:
    return fault and (_BAD_URL if fault == "bad_url" else _NOT_TAKEN)


def for_fleet(owner: Owner) -> Setting:
    return nudge_book.in_force(nudge_book.read(owner.store), FLEET)


def standing(owner: Owner, agents: Sequence[Agent]) -> list[Standing]:
    book = nudge_book.read(owner.store)
    return [
        Standing(agent, nudge_book.in_force(book, agent.id), nudge_book.has_own(book, agent.id))
        for agent in agents
    ]


async def set_url(
    owner: Owner, text: str, agent_id: str = FLEET, after: int = DEFAULT_AFTER
) -> Heard:
    keys, url = owner.keys.need_owner(), parse_url(text)
    if not 0 <= after <= LONGEST_AFTER:
        raise CorralError("bad_duration", "A nudge waits an hour at most. Choose a shorter time.")
    setting = Setting(0, service_of(url), keys.seal(nudge_book.PURPOSE, url.encode()), after)
    return await _change(owner, agent_id, setting, f"Nudges go through {setting.service}.")


async def turn_off(owner: Owner, agent_id: str = FLEET) -> Heard:
    return await _change(owner, agent_id, Setting(), "Turned nudges off.")


async def follow_fleet(owner: Owner, agent_id: str) -> Heard:
    return await _change(owner, agent_id, Setting(follows=True), "Nudges go as the fleet's do.")


@finishing
async def _change(owner: Owner, agent_id: str, setting: Setting, summary: str) -> Heard:
    owner.keys.need_owner()
    store = owner.store
    with store.writing():
        agents, book = store.agents(), nudge_book.read(store)
        # Later than any other, even one from a computer whose clock is ahead.
        latest = max((each.changed for each in book.values()), default=0)
        changed = max(time.time_ns() // 1000, latest + 1)
        nudge_book.take(store, {agent_id: replace(setting, changed=changed)})
        record(owner, "nudges", summary, agent_id)
    if agent_id == FLEET:
        agents = [agent for agent in agents if not nudge_book.has_own(book, agent.id)]
    else:
        agents = [owner.agent(agent_id)]
    return await tell(owner, agents, lambda agent: agent.info.nudges >= changed)


async def send_test(owner: Owner, agent_id: str = FLEET) -> str:
    """For the fleet, one agent that follows its setting sends it. Gives a sentence."""
    keys = owner.keys.need_owner()
    agents = [owner.agent(agent_id)] if agent_id else owner.store.agents()
    able = [
        each
        for each in standing(owner, agents)
        if each.setting.service and (agent_id or not each.own)
    ]
    if not able:
        raise CorralError("no_nudges", "No agent nudges you that way yet. Set a URL first.")
    able.sort(key=lambda each: (not each.agent.link.up, -each.agent.link.seen))
    agent, service = able[0].agent, able[0].setting.service
    connection = await owner.links.get(agent.id)
    await nudge_book.hand_over(owner.store, keys, agent, connection)
    if fault := await connection.ask(SendTestNudge(), str, keys, timeout=_TEST_TIMEOUT):
        raise CorralError("nudge_failed", _worded(fault))
    return f"{agent.name} sent a test through {service}. Look at your phone."
