"""A biome of real daemons, and of peers whose every word a test writes."""

import asyncio
import json
from contextlib import asynccontextmanager

from corral.owner.mail import biomes, names
from corral.sdk import Agent
from support.ens import PARENT
from support.mail import mail_playground, skill
from support.world import until


async def say(peer, to, **body):
    await peer.send(to, json.dumps(body), history=False)


async def heard(peer, kind, **fields):
    """The first body that `peer` got of this kind, with these fields."""
    wanted = (fields | {"kind": kind}).items()

    def find():
        bodies = (json.loads(m.text) for m in peer.archive.messages() if not m.outgoing)
        return next((body for body in bodies if wanted <= body.items()), None)

    return await until(find)


class Crew:
    def __init__(self, world, biome, peers):
        self.world, self.owner, self.biome, self.peers = world, world.owner, biome, peers

    def name(self, label):
        return f"{label}.{PARENT}"

    async def call(self, agent, name, /, **arguments):
        def call():
            with Agent(self.world.daemon(agent).home) as client:
                return client.call(name, **arguments)

        return await asyncio.to_thread(call)

    async def answer(self, agent, cue, text):
        """As the harness, once a question with `cue` in it waits."""

        async def find():
            waiting = await skill(self.world, "work.questions", agent, wait=1)
            return next((each for each in waiting if cue in each["question"]), None)

        question = await until(find)
        await skill(self.world, "work.answer", agent, id=question["id"], text=text)
        return question

    async def waiting(self, agent, count):
        return len(await skill(self.world, "work.questions", agent)) == count

    async def dropped(self, agent, **counts):
        return (await names.state_of(self.owner, self.world.agent(agent).id)).dropped == counts

    async def set_anima(self, agent, text):
        await names.set_anima(self.owner, self.world.agent(agent).id, text)


@asynccontextmanager
async def team(folder, anvil, *agents, members=(), others=()):
    """`members` are peers in the biome, and `others` are peers outside it."""
    async with mail_playground(folder, anvil, agents) as world:
        peers = {label: await world.town.person(label) for label in (*members, *others)}
        wish = biomes.Change(add=[*agents, *members], goal="Decide things")
        biome = (await biomes.create(world.owner, "council", wish)).biome.name
        for label in members:
            await peers[label].join(biome)
        yield Crew(world, biome, peers)
