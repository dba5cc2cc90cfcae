"""Working out the overview that the window paints."""

import time
from contextlib import suppress

from msgspec import json
from msgspec.structs import replace

from corral.hermes import souls
from corral.hermes.biomes import BiomeDoc
from corral.hermes.cards import root_in
from corral.hermes.editing import review
from corral.hermes.envelopes import MAX_ENVELOPE
from corral.hermes.wire import Rejected
from corral.model.errors import CorralError
from corral.owner.mail import handover, records, views
from corral.owner.mail.desk import Desk
from corral.owner.mail.views import Biome, KeyChange, Member, NamedAgent, Overview, key_mark


def _biome(
    doc: BiomeDoc,
    me: str,
    ours: dict[str, str],
    gone: set[str],
    changed: set[str],
    animus: str | None,
) -> Biome:
    members = tuple(
        Member(
            name=name,
            holds_key=name in doc.wraps,
            is_you=name == me,
            agent_id=ours.get(name, ""),
            gone=name in gone,
            key_changed=name in changed,
        )
        for name in doc.roster
    )
    return Biome(
        name=doc.name,
        owner=doc.owner_ens,
        ours=doc.owner_ens == me,
        goal=doc.goal,
        rules=json.encode(doc.rules).decode(),
        version=doc.version,
        members=members,
        animus=animus,
    )


def repaint(desk: Desk, *, animus: dict[str, str | None] | None = None) -> Overview:
    """From local data. What only a node can say stays as it was last heard."""
    owner, box, old = desk.owner, desk.box, views.overview(desk.owner)
    changes = tuple(
        KeyChange(
            each.pinned.name, *(key_mark(c.addr, c.pubkey) for c in (each.pinned, each.offered))
        )
        for each in box.pins.changes()
    )
    changed = {each.name for each in changes}
    texts = {each.name: each.animus for each in old.biomes} | (animus or {})
    known, index = {each.agent_id: each for each in old.agents}, desk.book.index
    waiting, agents = {agent.id for agent, _ in handover.owed(desk)}, []
    for agent in owner.store.agents():
        if named := index.agents.get(agent.id):
            was = known.get(agent.id)
            agents.append(
                NamedAgent(
                    agent_id=agent.id,
                    agent=agent.name,
                    name=named.name,
                    address=desk.fleet.identity(agent.id, named).wallet.address,
                    epoch=named.epoch,
                    waiting=agent.id in waiting,
                    fees=was.fees if was else None,
                    fees_low=was.fees_low if was else False,
                    anima=was.anima if was else None,
                )
            )
    docs = sorted((each.doc for each in box.biomes()), key=lambda doc: doc.name)
    me, ours = desk.setup.name, {each.name: each.agent_id for each in agents}
    gone = records.gone(owner)
    new = replace(
        old,
        name=desk.setup.name,
        parent=desk.setup.parent,
        network=desk.office.settings.network.label,
        agents=tuple(agents),
        biomes=tuple(_biome(doc, me, ours, gone, changed, texts.get(doc.name)) for doc in docs),
        key_changes=changes,
        held=box.waiting()["held"],
        dropped=box.archive.dropped(),
    )
    views.save(owner, new)
    return new


async def read_anima(desk: Desk, agent_id: str) -> str | None:
    named = desk.book.index.agents[agent_id]
    (listing,) = await desk.office.directory.read([named.name], ["hermes.anima"])
    if not (root := root_in(named.name, listing.records, "hermes.anima")):
        return None
    signers = [card.addr for card in desk.fleet.earlier(agent_id, named)]
    blob = await desk.office.blobs.get(root, MAX_ENVELOPE)
    return souls.open_anima(blob, desk.fleet.identity(agent_id, named), signers)


async def look_at_agent(desk: Desk, agent_id: str) -> None:
    network = desk.office.settings.network
    address = desk.fleet.identity(agent_id, desk.book.index.agents[agent_id]).wallet.address
    left, anima = await handover.balance(desk.office.rpc, address), None
    with suppress(Rejected):
        anima = await read_anima(desk, agent_id)
    now, low = repaint(desk), left < network.fee_cap // 2
    agents = tuple(
        replace(each, fees=network.coin.about(left), fees_low=low, anima=anima)
        if each.agent_id == agent_id
        else each
        for each in now.agents
    )
    views.save(desk.owner, replace(now, agents=agents))


async def look_at_biome(desk: Desk, name: str) -> Biome:
    """Follow it, and learn its version, its Animus and whose keys have changed."""
    ours = name in desk.book.index.biomes
    edition, animus = await desk.box.join(name, owner=desk.setup.name if ours else None), None
    await review(desk.box, edition.doc.roster)
    with suppress(Rejected):
        animus = await desk.box.animus(name)
    return next(each for each in repaint(desk, animus={name: animus}).biomes if each.name == name)


async def survey(desk: Desk, trouble: str = "") -> Overview:
    """Ask about everything. One room or name in trouble holds up no other."""
    followed = (each.doc.name for each in desk.box.biomes())
    looks = [(look_at_biome, name) for name in {*desk.book.index.biomes, *followed}]
    for look, name in [*looks, *((look_at_agent, e.agent_id) for e in repaint(desk).agents)]:
        try:
            await look(desk, name)
        except CorralError as error:
            trouble = error.message
            if error.code == "node_unreachable":
                break
    now = repaint(desk)
    now = replace(now, checked=now.checked if trouble else time.time(), trouble=trouble)
    views.save(desk.owner, now)
    return now
