"""Mail for a playground: an ENS, an inbox, a folder of blobs and named agents."""

from contextlib import asynccontextmanager

from msgspec.structs import replace

from corral.ledgers.evm.ens import Directory
from corral.owner.mail import messages as mail
from corral.owner.mail import names
from corral.owner.mail import views as mail_views
from corral.sandbox.mail import add_mail
from support.ens import PARENT, open_town
from support.world import playground, until


async def with_mail(world):
    """On the sandbox's stand-in: agents become NAME.corral.eth, the owner owner.corral.eth."""
    return await add_mail(world.owner, world.sandbox.network, world.sandbox.folder)


@asynccontextmanager
async def mail_playground(folder, anvil, agents=("scout",)):
    """On ENS's own contracts: agents are NAME.example.eth, and the owner is owner.example.eth.

    `await world.town.person("eve")` gives the mailbox of someone who is not ours.
    """
    async with playground(folder, anvil, agents) as world:
        holder = world.owner.keys.need_owner().evm
        async with open_town(folder / "town", anvil) as town:
            directory = Directory(town.rpc, town.settings.registry)
            above = await directory.control("eth")
            await town.holder.send(directory.subname(above, "example", holder.address))
            town.holder = town.courier(holder, world.owner.home)
            world.town = town
            settings = replace(town.settings, network=world.sandbox.network)
            await names.set_up(world.owner, settings, PARENT)
            for agent in world.owner.store.agents():
                await names.give(world.owner, agent.id)
            yield world


async def skill(world, name, agent=None, **arguments):
    """As that agent's harness."""
    return await world.sdk("call", name, agent=agent, **arguments)


async def texts(world, agent=None, peer=""):
    return [each["text"] for each in await skill(world, "mail.read", agent, peer=peer)]


async def heard(world, text, agent=None):
    """Wait until that agent has this message."""

    async def has():
        return text in await texts(world, agent)

    await until(has)


async def owners_texts(owner, peer):
    return [each.text for each in mail_views.conversation(owner, await mail.fetch(owner, peer))]
