"""Recovery's dealings with Xahau: coming back from the ledger alone, and mending the Remarks."""

from contextlib import suppress
from typing import TYPE_CHECKING

from corral.ledgers import life
from corral.model.errors import CorralError
from corral.model.networks import XAHAU
from corral.owner.connection import Connection
from corral.owner.context import Owner
from corral.owner.xahau import remarks_keys
from corral.protocol.memory import TakeOver
from corral.protocol.remarks import AdoptNothing
from corral.tasks import imported

if TYPE_CHECKING:
    from corral.ledgers.xahau.remarks_format import Chunks, Remarks
    from corral.owner.xahau.remarks import Token

LEDGER = "ledger"  # in place of a checkpoint's id
NO_CHECKPOINT = ("no_checkpoint", "checkpoint_damaged")
_WRITTEN_BACK = "That state is written back."
_NONE_WHOLE = "No whole checkpoint of it was found on this computer or in a store that answers."
# The token's own faults, which no retry mends. They hold up no recovery from a checkpoint.
_LASTING = {"not_registered", "burnt_token", "unfunded_account", "token_spoilt", "memory_full"}
_LASTING |= {"broken_seal", "missing_chunk", "wrong_remarks_key", "data_too_new"}


async def _networks(owner: Owner, agent_id: str) -> list[str]:
    """The agent's on Xahau, whose client is loaded by then."""
    names = [wallet.network for wallet in owner.agent(agent_id).wallets]
    if found := [name for name in names if owner.network(name).ledger == XAHAU]:
        await imported("corral.owner.xahau.remarks")
    return found


async def lineage(
    owner: Owner, agent_id: str, *, agreed: bool
) -> tuple[dict[int, str], set[bytes]]:
    """For an agent without an EVM wallet: its signer by epoch, and its latest checkpoints."""
    if not (wallet := owner.agent(agent_id).pulse_wallet):
        return {}, set()
    network, pointers = owner.network(wallet.network), set[bytes]()
    now = await life.read(network, wallet.address, agreed=agreed)
    if keys := owner.keys.owner:
        from corral.ledgers.xahau import remarks_life

        key = remarks_keys.remarks_key(keys, network, wallet.address)
        pointers = await remarks_life.pointers(network, wallet.address, key)
    return {now.epoch: now.signer}, pointers


def loss_text(name: str) -> str:
    return (
        f"{name} comes back from the ledger alone. Its workspace, its harness and its journal are "
        "lost, and its waiting requests are cancelled. Its money and its spent budget are not "
        "affected."
    )


async def has_memory(owner: Owner, agent_id: str) -> bool:
    """Whether it has a token to come back from."""
    if not await _networks(owner, agent_id):
        return False
    from corral.owner.xahau import remarks

    try:
        await remarks.last_good(owner, agent_id)
    except CorralError as error:
        if error.code not in _LASTING:
            raise
        return False
    return True


async def instead(owner: Owner, agent_id: str, lacking: CorralError | None) -> list[str]:
    """What to say before coming back from the ledger alone. `lacking` is why no checkpoint does."""
    if not await _networks(owner, agent_id) and lacking:
        raise lacking
    from corral.owner.xahau import remarks

    try:
        offer = await remarks.last_good(owner, agent_id)
    except CorralError as error:
        raise lacking if lacking and error.code == "not_registered" else error from None
    loss = loss_text(owner.agent(agent_id).name)
    found = f"{offer.summary} {_WRITTEN_BACK}" if offer.trouble else offer.summary
    return [loss, found, *[_NONE_WHOLE] * bool(lacking)]


async def warnings(owner: Owner, agent_id: str) -> list[str]:
    """What to say about its Remarks before coming back from a checkpoint."""
    notes = []
    for network in await _networks(owner, agent_id):
        from corral.owner.xahau import remarks

        try:
            if (offer := await remarks.last_good(owner, agent_id, network)).trouble:
                notes.append(f"{offer.summary} {_WRITTEN_BACK}")
        except CorralError as error:
            if error.code != "not_registered":
                notes.append(error.message)
    return notes


class Recall:
    """The steps from an address to a verified memory. Each does those before it if need be."""

    def __init__(self, owner: Owner, agent_id: str) -> None:
        self._owner, self._id = owner, agent_id
        self._token: Token | None = None
        self._good: Remarks | None = None

    async def _found(self) -> "Token":
        if not self._token:
            await _networks(self._owner, self._id)
            from corral.ledgers.xahau.remarks import fetch
            from corral.owner.xahau import remarks

            token = await remarks.token(self._owner, self._id)
            await fetch(token.identity.client, token.identity.address)
            self._token = token
        return self._token

    async def _read(self) -> "Remarks":
        if self._good is None:
            self._good = (await (await self._found()).survey()).good
        return self._good

    async def _chunks(self) -> "Chunks | None":
        return (await self._found()).cipher.reassemble(await self._read())

    async def find(self) -> None:
        await self._found()

    async def read(self) -> None:
        await self._read()

    async def reassemble(self) -> None:
        await self._chunks()

    async def decrypt(self) -> None:
        (await self._found()).cipher.decrypt(await self._chunks())

    async def verify(self) -> None:
        (await self._found()).cipher.verify(await self._chunks())


async def inject(owner: Owner, agent_id: str, connection: Connection, epoch: int) -> None:
    """Make the fresh daemon at `connection` this agent. It restarts in place, and is then held."""
    keys = owner.keys.need_owner()
    restart = await connection.ask(AdoptNothing(epoch), bool, keys)
    await remarks_keys.hand_over(owner.store, keys, owner.agent(agent_id), connection)
    if restart:
        with suppress(CorralError):  # the answer is that the session ends
            await connection.call(TakeOver(), keys)


async def mend(owner: Owner, agent_id: str) -> None:
    """Once the old key can write no more, undo what it did to the Remarks."""
    for network in await _networks(owner, agent_id):
        from corral.owner.xahau import remarks

        try:
            await remarks.restore(owner, agent_id, network)
        except CorralError as error:
            if error.code not in _LASTING:
                raise
