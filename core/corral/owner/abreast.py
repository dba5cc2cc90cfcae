"""How many agents' wallets are changed at once."""

import asyncio

from corral.model.networks import LEZ, XAHAU
from corral.owner.context import Owner
from corral.owner.signers import book as signer_book

WIDE = 64  # two convoys: one gathers while the other is confirmed
NARROW = 4


class Lanes:
    """The words' EVM transactions are confirmed together, so many can be under way.

    All else takes turns for a key, and more would only wait there, past calling off.
    """

    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self.wide, self.narrow = asyncio.Semaphore(WIDE), asyncio.Semaphore(NARROW)

    def of(self, agent_id: str) -> asyncio.Semaphore:
        owner, agent = self._owner, self._owner.store.agent(agent_id)
        slow = any(
            owner.network(wallet.network).ledger in (XAHAU, LEZ) or signer_book.of(owner, wallet)
            for wallet in (agent.wallets if agent else ())
        )
        return self.narrow if slow else self.wide
