"""A wallet's fleet record, under the new words."""

from msgspec.structs import replace

from corral.ledgers.interface import Custody, Found
from corral.owner import fleet_record
from corral.owner.context import Owner
from corral.owner.records import Agent


def agents_by_wallet(owner: Owner, network: str) -> dict[str, Agent]:
    held = ((agent.wallet(network), agent) for agent in owner.store.agents())
    return {wallet.address: agent for wallet, agent in held if wallet}


async def carry(
    owner: Owner, custody: Custody, found: Found, agent: Agent | None, signer: str
) -> None:
    """Whoever has the old words could have rewritten `found`, so what is known here goes first.

    Only if the wallet names another signer does the ledger's record know better.
    """
    keys = owner.keys.need_owner()
    if keys.own(fleet_record.PURPOSE, found.record):
        return
    if agent and (agent.info.signer == signer or not found.record):
        sealed = fleet_record.seal(keys, agent, found.address, custody.network)
    else:
        sealed = keys.resealed(fleet_record.PURPOSE, found.record)
    if sealed != found.record:
        await custody.write_record(keys, replace(found, record=sealed))
