"""The undecided requests, by agent and by terms."""

from collections.abc import Hashable

from corral.owner.policy.triage import terms
from corral.owner.records import Request


class Undecided:
    """By `wording.key`. No change costs more than the size of one agent's share."""

    def __init__(self) -> None:
        self.all: dict[str, Request] = {}
        self.groups: dict[Hashable, dict[str, Request]] = {}
        self.agents: dict[Hashable, dict[str, Request]] = {}

    def like(self, request: Request) -> dict[str, Request]:
        return self.groups.get(terms(request), {})

    def put(self, key: str, request: Request) -> None:
        self.all[key] = request
        self.groups.setdefault(terms(request), {})[key] = request
        self.agents.setdefault(request.agent_id, {})[key] = request

    def discard(self, key: str) -> None:
        if request := self.all.pop(key, None):
            for index, name in ((self.groups, terms(request)), (self.agents, request.agent_id)):
                del index[name][key]
                if not index[name]:
                    del index[name]
