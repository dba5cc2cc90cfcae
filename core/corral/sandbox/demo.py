"""What the demo adds to a sandbox. It comes in piece by piece, while the window is already open."""

import asyncio
import logging
from collections.abc import Awaitable

from corral.model.errors import CorralError
from corral.owner.context import Owner
from corral.sandbox import biome_demo, cluster_demo, fleet_demo, mail, registry_demo, script
from corral.sandbox.world import World, with_xahau


async def _scene(work: Awaitable[object]) -> None:
    """Whoever watches may freeze or destroy an agent in the middle of one. The rest go on."""
    try:
        await work
    except CorralError as error:
        logging.getLogger("corral").info("A scene of the demo was cut short: %s", error.message)


async def _mail(world: World, owner: Owner) -> None:
    await mail.add_mail(owner, world.network, world.folder)
    await _scene(biome_demo.script_thinking(owner))
    await biome_demo.keep_scripted(owner)


async def _identity(world: World, owner: Owner, ids: dict[str, str]) -> None:
    """One agent's story: it asks for XAH, registers and remembers."""
    lead, payee = script.CAST[:2]
    home = next((each.home for each in reversed(world.daemons) if each.name == lead), None)
    if home and world.xahau:  # or else it is destroyed, and not yet recovered
        await _scene(registry_demo.ask_to_pay(home, world.xahau.name, world.treasuries[payee]))
        await registry_demo.play(owner, ids[lead], home)


async def _xahau(world: World, owner: Owner) -> None:
    async with with_xahau(world):
        owner.store.poll()
        ids = {agent.name: agent.id for agent in owner.store.agents()}
        await _scene(_identity(world, owner, ids))
        await _scene(cluster_demo.story(owner, list(ids.values())))
        await asyncio.Future()


async def play(world: World) -> None:
    async with world.acting() as owner, asyncio.TaskGroup() as scenes:
        await _scene(fleet_demo.introduce(owner))
        await script.open_with_requests(world)
        scenes.create_task(script.play(world))
        scenes.create_task(_scene(_mail(world, owner)))
        scenes.create_task(_scene(_xahau(world, owner)))
