"""Mail and names for a sandbox, on a stand-in for ENS and a folder of blobs."""

from pathlib import Path

from corral.ledgers.evm.inbox_courier import Courier
from corral.ledgers.evm.queries import connected
from corral.ledgers.interface import Progress, quietly
from corral.model.networks import Network
from corral.owner.context import Owner
from corral.owner.mail import names
from corral.sandbox.biome_demo import script_thinking
from corral.sandbox.ens import play_mail_network
from corral.sandbox.world import World

PARENT = "corral.eth"


async def add_mail(
    owner: Owner, network: Network, folder: Path, progress: Progress = quietly
) -> dict[str, str]:
    """`owner` is unlocked. Gives each agent's ENS name; the owner's is owner.corral.eth."""
    progress("Setting up mail")
    async with connected(network) as rpc:
        courier = Courier(rpc, owner.keys.need_owner().evm, owner.home)
        try:
            settings = await play_mail_network(courier, PARENT, folder / "mail")
        finally:
            await courier.close()
    await names.set_up(owner, settings, PARENT)
    agents = owner.store.agents()
    return {each.name: (await names.give(owner, each.id, "", progress)).name for each in agents}


async def add_to(world: World, progress: Progress = quietly) -> dict[str, str]:
    """`add_mail` and scripted thinking, for a world whose owner nobody has open."""
    async with world.acting() as owner:
        named = await add_mail(owner, world.network, world.folder, progress)
        await script_thinking(owner)
        return named
