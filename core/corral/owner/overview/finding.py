"""Searching and sorting agents, by what their own records say. Quick to import."""

from collections.abc import Callable
from typing import Any, NamedTuple

from corral.model.tags import folded
from corral.owner.records import Agent, AgentState

_MOST_WORDS = 12
_WORST_FIRST = (AgentState.STOPPED, AgentState.UNREACHABLE, AgentState.FROZEN, AgentState.ALIVE)


class Filter(NamedTuple):
    """An agent has to meet every part."""

    words: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    state: str = ""

    @classmethod
    def of(cls, search: str = "", tags: tuple[str, ...] = (), state: str = "") -> "Filter":
        return cls(tuple(folded(search[:500]).split()[:_MOST_WORDS]), tags, state)

    def admits(self, agent: Agent) -> bool:
        if self.state and self.state not in (agent.state, agent.life):
            return False
        return all(tag in agent.tags for tag in self.tags) and all(
            _mentions(agent, word) for word in self.words
        )


def _mentions(agent: Agent, word: str) -> bool:
    """An address counts only from its start, or short words would be found in most."""
    return (
        word in agent.name.casefold()
        or any(word in f"#{tag}" for tag in agent.tags)
        or any(
            word == wallet.network or (len(word) > 5 and wallet.address.lower().startswith(word))
            for wallet in agent.wallets
        )
    )


class Budget(NamedTuple):
    share: float  # used, from 0 to 1
    network: str
    asset: str
    spent: int
    limit: int

    @property
    def percent(self) -> str:
        """Rounded down, so that 100% means that nothing is left."""
        return f"{min(100, 100 * self.spent // self.limit)}%"


def fullest_budget(agent: Agent) -> Budget | None:
    budgets = (
        Budget(min(1, held.spent / most), wallet.network, asset, held.spent, most)
        for wallet in agent.wallets
        if wallet.view
        for asset, held in wallet.view.holdings.items()
        if (most := held.limit.per_period)
    )
    return max(budgets, default=None)


def _by_name(agent: Agent) -> str:
    return agent.name.casefold()


def _by_state(agent: Agent) -> tuple[int, str]:
    return min(map(_WORST_FIRST.index, (agent.state, agent.life))), _by_name(agent)


def _by_budget(agent: Agent) -> tuple[float, str]:
    budget = fullest_budget(agent)
    return -budget.share if budget else 1, _by_name(agent)


# Each but the first puts those that most need a look on top.
SORTS: dict[str, Callable[[Agent], Any]] = {
    "name": _by_name,
    "state": _by_state,
    "budget": _by_budget,
}
