"""Tagging agents."""

from collections import Counter
from collections.abc import Iterable, Sequence

from corral.model.errors import CorralError
from corral.model.tags import MAX_TAGS, parse_tags
from corral.model.text import plural
from corral.owner import stamps
from corral.owner.audit.log import record
from corral.owner.context import Owner
from corral.owner.records import Agent


def in_use(agents: Iterable[Agent]) -> dict[str, int]:
    """How many agents have each tag, in the order of the alphabet."""
    return dict(sorted(Counter(tag for agent in agents for tag in agent.tags).items()))


def retag(owner: Owner, agents: Sequence[Agent], *, add: str = "", remove: str = "") -> str:
    """For all of them or none. It takes the owner, since tags choose whose limits change."""
    owner.keys.need_owner()
    new, gone, changed = set(parse_tags(add)), set(parse_tags(remove)), 0
    if not new | gone:
        raise CorralError("bad_tags", "Name a tag, such as research.")
    with owner.store.writing():
        for agent in (owner.agent(each.id) for each in agents):
            tags = tuple(sorted(set(agent.tags) - gone | new))
            if len(tags) > MAX_TAGS:
                raise CorralError(
                    "bad_tags",
                    f"{agent.name} would have over {MAX_TAGS} tags, so no agent's were changed. "
                    "Remove some first.",
                )
            if tags != agent.tags:
                changed += 1
                owner.store.update_agent(agent.id, tags=tags)
                stamps.mark(owner, "tags", [agent.id])
                record(owner, "tags", f"Set its tags: {', '.join(tags) or 'none'}.", agent.id)
    return f"Changed the tags of {plural(changed, 'agent')}."
