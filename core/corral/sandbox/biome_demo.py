"""What the demo's agents say when a biome is asked. The daemon labels every line as scripted."""

import asyncio
import itertools

from corral.owner.context import Owner
from corral.owner.mail import thinking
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


async def script_thinking(owner: Owner, pause: float = _PAUSE) -> None:
    """Give every agent a script. It takes the unlocked owner, and the agents need no names yet."""
    agents = sorted(owner.store.agents(), key=lambda agent: agent.name)
    scripts = itertools.cycle(
        Script((Line(Topic.VERDICT, verdict), *_SHARED), pause * place)
        for place, verdict in enumerate(_VERDICTS, 1)
    )
    await asyncio.gather(*(thinking.choose(owner, agent.id, next(scripts)) for agent in agents))
