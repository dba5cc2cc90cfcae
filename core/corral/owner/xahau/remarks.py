"""An agent's memory on Xahau, as its owner reads and mends it. None of this needs its daemon.

This loads the Xahau client: import it on first use.
"""

import time
from typing import NamedTuple

from msgspec import Struct

from corral.ledgers.xahau import remarks
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.registry import token_id
from corral.ledgers.xahau.remarks_format import Cipher
from corral.model.registry import Remembered
from corral.model.text import plural
from corral.owner.context import Owner, finishing
from corral.owner.xahau import accounts
from corral.owner.xahau.remarks_keys import remarks_key


class Token(NamedTuple):
    identity: Account
    key: bytes

    @property
    def cipher(self) -> Cipher:
        return Cipher(self.key, token_id(self.identity.address))

    async def survey(self) -> remarks.Survey:
        return await remarks.survey(self.identity.client, self.identity.address, self.key)


class Offer(Struct, frozen=True):
    """The last good state."""

    memory: Remembered
    trouble: str  # the code of what is wrong with the token; empty if it holds this state
    summary: str


async def token(owner: Owner, agent_id: str, network: str | None = None) -> Token:
    identity = await accounts.identity(owner, agent_id, network)
    key = remarks_key(owner.keys.need_owner(), identity.network, identity.treasury)
    return Token(identity, key)


async def read(owner: Owner, agent_id: str, network: str | None = None) -> Remembered:
    """What the token holds now, in one request. Only `last_good` notices a roll-back."""
    identity, key = await token(owner, agent_id, network)
    return (await remarks.read(identity.client, identity.address, key)).shown()


_CAUSES = {
    "rolled_back": "were put back to an older state",
    "missing_chunk": "have lost a chunk",
    "wrong_remarks_key": "were overwritten under another key",
}


def _offer(name: str, held: Token, found: remarks.Survey) -> Offer:
    memory = held.cipher.open(found.good).shown()
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(min(memory.pulse, time.time())))
    state = plural(len(memory.values), "value") + (f", as of {when}" if memory.generation else "")
    if not found.trouble:
        return Offer(memory, "", f"{name}'s memory on the ledger is whole: {state}.")
    cause = _CAUSES.get(found.trouble.code, "were overwritten, and their seal is broken")
    summary = f"{name}'s Remarks {cause}. The last good state in the ledger's history has {state}."
    return Offer(memory, found.trouble.code, summary)


async def last_good(owner: Owner, agent_id: str, network: str | None = None) -> Offer:
    held = await token(owner, agent_id, network)
    return _offer(owner.agent(agent_id).name, held, await held.survey())


@finishing
async def restore(owner: Owner, agent_id: str, network: str | None = None) -> Offer:
    """Clear foreign Remarks, and write the last good state back. Gives what was found."""
    held = await token(owner, agent_id, network)
    found, cipher = await held.survey(), held.cipher
    if clearing := cipher.clearing(found.now):
        await held.identity.do(clearing)
        found = await held.survey()
    if found.trouble:
        good = cipher.open(found.good)
        await held.identity.do(
            cipher.writing(found.now, good, pulse=good.pulse, pointer=good.pointer)
        )
    return _offer(owner.agent(agent_id).name, held, found)
