"""What the demo's agents say when a biome is asked. The daemon labels every line as scripted."""

import asyncio
import itertools
from contextlib import suppress

from corral.model.errors import CorralError
from corral.owner.context import Owner
from corral.owner.mail import thinking
from corral.owner.recovery import records
from corral.protocol.work import Line, Script, Topic

_VERDICTS = (
    "It is cheap to try and easy to undo, so I would go ahead.\nVERDICT: agree",
    "I would wait: we have one quote, and nothing to compare it with.\nVERDICT: disagree",
    "It fits this week's budget, and delay has a cost too.\nVERDICT: agree",
)
_SHARED = (
    Line(Topic.REPORT, "The count is above. Those in favour want to act; the doubt is the price."),
    Line(Topic.ANSWER, "A real expert would answer here, from its Anima."),
    Line(Topic.TASK, "A real seller would deliver its work here."),
)
_PAUSE = 1.2  # between one agent's verdict and the next, so that each is seen to arrive
_LOOK_SECONDS = 1


def _scripts(owner: Owner, pause: float) -> dict[str, Script]:
    agents = sorted(owner.store.agents(), key=lambda agent: agent.name)
    scripts = itertools.cycle(
        Script((Line(Topic.VERDICT, verdict), *_SHARED), pause * place)
        for place, verdict in enumerate(_VERDICTS, 1)
    )
    return {agent.id: next(scripts) for agent in agents}


async def script_thinking(owner: Owner, pause: float = _PAUSE) -> None:
    """Give every agent a script. It takes the unlocked owner, and the agents need no names yet."""
    scripts = _scripts(owner, pause)
    await asyncio.gather(*(thinking.choose(owner, *each) for each in scripts.items()))


async def keep_scripted(owner: Owner) -> None:
    """Until cancelled. An agent that is recovered without a checkpoint has lost its script."""
    scripts = _scripts(owner, _PAUSE)
    daemons = {agent_id: agent_id for agent_id in scripts}  # an id is its first daemon's key
    while True:
        owner.store.poll()
        agents = owner.store.agents()
        recovering = records.unfinished(owner)  # a restore would write over the script
        for agent in (each for each in agents if each.id in scripts.keys() - recovering):
            if daemons[agent.id] != agent.daemon_key:
                owner.links.drop(agent.id)  # ours may still lead to the daemon that it replaced
                with suppress(CorralError):
                    if (await thinking.read(owner, agent.id)).method == "harness":
                        await thinking.choose(owner, agent.id, scripts[agent.id])
                    daemons[agent.id] = agent.daemon_key
        await asyncio.sleep(_LOOK_SECONDS)
