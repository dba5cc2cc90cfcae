"""Mail's part of a move to new words: the names, every mail key, and the biomes' keys."""

import base64

from corral.hermes.cards import root_in
from corral.hermes.editing import Change, change_biome, publish_name
from corral.ledgers.evm import ens_moving
from corral.ledgers.evm.ens import set_records
from corral.ledgers.evm.moving import Mover
from corral.ledgers.evm.queries import connected
from corral.ledgers.interface import Progress
from corral.model.errors import CorralError
from corral.owner.context import Owner
from corral.owner.mail import handover, index, names, survey
from corral.owner.mail import keys as mail_keys
from corral.owner.mail.desk import Desk, at_desk
from corral.protocol.mail import groups_of


async def move(owner: Owner, progress: Progress) -> None:
    """It sends only what ENS still lacks."""
    async with at_desk(owner) as desk:
        mover = Mover(desk.office.rpc, desk.keys, owner.home)
        await _take_names(desk, mover, progress)
        await _reseal_index(desk, mover)
        await _fees(desk)
        await publish_name(desk.office, desk.holder, desk.box.me)
        for agent_id, named in desk.book.index.agents.items():
            progress(f"Giving {named.name} new keys")
            who = desk.fleet.identity(agent_id, named)
            (listing,) = await desk.office.directory.read([named.name], ["addr"])
            if listing.records.get("addr") != who.card.addr:
                anima = await names.carried_anima(desk, agent_id)
                await publish_name(desk.office, desk.holder, who, anima)
            groups = groups_of(named.name)
            await ens_moving.retake(mover, desk.office.directory, groups, who.wallet.address)
        for biome in desk.book.index.biomes:
            progress(f"Giving {biome} a new key")
            await desk.box.rooms.inherit(biome)
            await change_biome(desk.box, desk.holder, biome, Change())
        await index.record_setup(owner, desk.setup, overwrite=True)
        untold = await handover.hand_over(desk)
        await survey.survey(desk)
    if untold:
        raise CorralError("unreachable", f"Yet to get new mail keys: {', '.join(untold[:5])}.")


async def _take_names(desk: Desk, mover: Mover, progress: Progress) -> None:
    directory, parent, new = desk.office.directory, desk.setup.parent, mover.new.address
    progress(f"Transferring {parent}")
    await ens_moving.transfer(mover, directory, parent)
    if (holder := (await directory.control(parent)).owner) != new.lower():
        raise CorralError(
            "not_your_name",
            f"{parent} belongs to {holder or 'nobody'}, which is neither of your addresses. If "
            f"that is yours, transfer the name to {new}.",
        )
    await ens_moving.retake(mover, directory, desk.setup.name, new)
    listed = (await index.learn(desk))[0].merged(desk.book.index)
    for name in (*(each.name for each in listed.agents.values()), *listed.biomes):
        await ens_moving.retake(mover, directory, name, new)


async def _reseal_index(desk: Desk, mover: Mover) -> None:
    _, listing = await index.learn(desk)
    if root := root_in(listing.name, listing.records, index.RECORD):
        sealed = base64.b64decode(await desk.office.blobs.get(root))
        if (anew := desk.keys.resealed(index.INDEX_SEAL, sealed)) != sealed:
            root = await desk.office.blobs.put(base64.b64encode(anew))
            await mover.send(set_records(listing.name, listing.resolver, {index.RECORD: root}))
    await index.publish(desk)


async def _fees(desk: Desk) -> None:
    """The old mail wallets give back what they hold, and the new ones are filled."""
    old, agents = desk.keys.former[-1], desk.book.index.agents
    wallets = [mail_keys.own_identity(old, desk.setup.name).wallet]
    wallets += [mail_keys.agent_wallet(old, key, named.epoch) for key, named in agents.items()]
    for network in handover.fee_networks(desk.office.settings):
        async with connected(network) as rpc:
            for wallet in wallets:
                await Mover(rpc, desk.keys, desk.owner.home).sweep_coin(wallet)
    fleet = [
        desk.fleet.identity(*each) for each in agents.items() if desk.owner.store.agent(each[0])
    ]
    for who in (desk.box.me, *fleet):
        await handover.top_up(desk, who.wallet.address)
