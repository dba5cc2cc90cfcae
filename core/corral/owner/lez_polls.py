"""Spares Logos Messaging the polls of a shielded account.

Only its daemon can be asked about one, and a node has 100 messages for 10 minutes. Polled as a
ledger is, one account would leave none for approvals.
"""

import time
from collections.abc import Awaitable, Callable
from weakref import WeakKeyDictionary

import msgspec

from corral.channel.relays import extra_patience
from corral.owner.context import Owner
from corral.owner.records import Agent
from corral.protocol.lez import LezCommand, LezReport, OpenLez, ShowLez, WithdrawLez

# For how many seconds an answer stands in for a repeat of its command.
_GOOD_FOR: dict[type[LezCommand], float] = {ShowLez: 300, OpenLez: 60, WithdrawLez: 60}

_Answers = dict[bytes, tuple[float, LezReport]]
_known = WeakKeyDictionary[Owner, dict[str, tuple[object, _Answers]]]()


async def sparingly(
    owner: Owner, agent: Agent, command: LezCommand, ask: Callable[[], Awaitable[LezReport]]
) -> LezReport:
    """An answer is reused only until the daemon has news, or any process changes the account."""
    if not extra_patience(agent.route):
        return await ask()
    changed, known = f"lez/changed/{agent.id}", _known.setdefault(owner, {})
    if type(command) not in _GOOD_FOR or (isinstance(command, ShowLez) and command.check):
        try:
            return await ask()
        finally:
            owner.store.save_fact(changed, time.time(), durable=False)
    now = time.monotonic()
    state = agent.daemon_key, agent.cursor, owner.store.fact(changed, float, 0.0)
    before, answers = known.get(agent.id, (state, {}))
    answers = {key: each for key, each in answers.items() if before == state and each[0] > now}
    known[agent.id] = state, answers
    if (asked := msgspec.json.encode(command)) in answers:
        return answers[asked][1]
    if not isinstance(command, ShowLez):
        answers.clear()
    report = await ask()
    answers[asked] = now + _GOOD_FOR[type(command)], report
    return report
