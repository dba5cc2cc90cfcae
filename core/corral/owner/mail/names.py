"""Setting mail up, naming agents, and their Animas. The owner's account holds every name."""

from contextlib import suppress

from msgspec import Struct, json
from msgspec.structs import replace

from corral.hermes.editing import Change, change_biome, publish_name
from corral.hermes.envelopes import MAX_TEXT
from corral.hermes.identity import Card, Identity
from corral.hermes.wire import Rejected, from_text
from corral.ledgers.evm.ens_names import normalise
from corral.ledgers.evm.queries import need_contract
from corral.ledgers.interface import Progress, quietly
from corral.model.addresses import parse_address
from corral.model.errors import CorralError
from corral.model.mail import SEPOLIA, MailNetwork
from corral.model.stores import Credentials, StoreSpec
from corral.model.text import quoted
from corral.owner.context import Owner, finishing
from corral.owner.mail import handover, records, survey
from corral.owner.mail import index as mail_index
from corral.owner.mail import keys as mail_keys
from corral.owner.mail.desk import CREDENTIALS, Desk, at_desk
from corral.owner.mail.records import Book, Index, Named, Setup
from corral.owner.mail.views import Overview, key_mark
from corral.protocol.mail import AskMail, MailState, groups_of


class Done(Struct, frozen=True):
    name: str
    summary: str
    warnings: tuple[str, ...] = ()


def mail_network(
    owner: Owner,
    network: str = "",
    *,
    registry: str = "",
    inbox: str = "",
    wrapper: str = "",
    store: StoreSpec | None = None,
) -> MailNetwork:
    """Sepolia and 0G, where Hermes's own agents are, but for what is given."""
    chosen = owner.network(network or SEPOLIA.network.name)
    if chosen.ledger != "evm":
        raise CorralError("not_evm", f"Mail needs an EVM network, and {chosen.label} is not one.")
    preset = chosen.chain_id == SEPOLIA.network.chain_id
    if not preset and not (registry and inbox and store):
        raise CorralError(
            "no_preset",
            f"Corral knows no ENS on {chosen.label}. Give its registry, an inbox and a store.",
        )
    if store and store.kind == "ipfs":
        raise CorralError("store_unsupported", "IPFS cannot hold mail. Use 0G, S3 or a folder.")
    return MailNetwork(
        network=chosen,
        registry=parse_address(registry or SEPOLIA.registry),
        inbox=parse_address(inbox or SEPOLIA.inbox),
        wrapper=parse_address(wrapper) if wrapper else SEPOLIA.wrapper if preset else None,
        store=store,
        zero_g=None if store else SEPOLIA.zero_g,
    )


def subname(parent: str, typed: str) -> str:
    name = normalise(typed if "." in typed else f"{typed.strip()}.{parent}")
    if name.partition(".")[2] != parent:
        raise CorralError("bad_ens_name", f"{quoted(typed)} is not under {parent}. Give one word.")
    return name


async def need_unused(desk: Desk, name: str, *ours: str) -> None:
    """The owner may hold a name for another purpose: payments to it must not go astray."""
    (listing,) = await desk.office.directory.read([name], ["addr", "biome.root"])
    held, by = await desk.office.directory.control(name), desk.keys.evm.address.lower()
    if {*listing.records.values()} - {each.lower() for each in ours} or held.owner not in (
        None,
        by,
    ):
        raise CorralError("name_taken", f"{name} is in use already. Choose another name.")


@finishing
async def set_up(
    owner: Owner,
    settings: MailNetwork,
    parent: str,
    label: str = "owner",
    credentials: Credentials | None = None,
    progress: Progress = quietly,
) -> Done:
    """It may be repeated, and finds what an earlier laptop set up. Daemons get `credentials`."""
    keys, parent = owner.keys.need_owner(), normalise(parent)
    sealed = keys.seal(CREDENTIALS, json.encode(credentials)) if credentials else b""
    setup = Setup(settings, parent, subname(parent, label), sealed)
    if not (old := records.book(owner)) and (found := await mail_index.recorded_setup(owner)):
        with suppress(CorralError):
            await _take_up(owner, found)
        old = records.book(owner)
    same = old and (old.setup.place, old.setup.settings.store) == (setup.place, settings.store)
    if old and not same and old.index != Index():
        raise CorralError(
            "mail_in_use",
            f"Mail is set up already, as {old.setup.name}, and names or biomes depend on that. "
            "Nothing was changed. Give the same names, contracts and store.",
        )
    async with at_desk(owner, setup) as desk:
        progress(f"Checking {parent}")
        for address in filter(None, (settings.registry, settings.inbox, settings.wrapper)):
            await need_contract(desk.office.rpc, address)
        if (await desk.office.directory.control(parent)).owner != keys.evm.address.lower():
            raise CorralError(
                "not_your_name",
                f"Your account {keys.evm.address} does not own {parent} on "
                f"{settings.network.label}. Nothing was done. Register it, or transfer it there.",
            )
        await need_unused(desk, setup.name, desk.box.me.wallet.address)
        if settings.store:
            await desk.office.blobs.get(await desk.office.blobs.put(b"{}"))
        progress(f"Publishing {setup.name}")
        await handover.top_up(desk, desk.box.me.wallet.address)
        await publish_name(desk.office, desk.holder, desk.box.me)
        records.save(owner, replace(old, setup=setup) if old and same else Book(setup))
        await mail_index.record_setup(owner, setup, overwrite=True)
        await _take_up(owner, setup)
        warnings = handover.untold(await handover.hand_over(desk))
    if settings.store and settings.store.kind == "folder":
        warnings.append("Only agents that can read and write that folder will get mail.")
    return Done(setup.name, f"You are {setup.name}.", tuple(warnings))


async def _take_up(owner: Owner, setup: Setup) -> None:
    if not records.book(owner):
        records.save(owner, Book(setup))
    async with at_desk(owner) as desk:
        listed, _ = await mail_index.learn(desk)
        await survey.survey(desk)
        if listed != Index():
            await desk.box.recall_sent()


async def find(owner: Owner) -> bool:
    """Whether mail is set up, here or by a laptop that had the same words."""
    if not records.book(owner) and (setup := await mail_index.recorded_setup(owner)):
        await _take_up(owner, setup)
    return records.book(owner) is not None


@finishing
async def give(owner: Owner, agent_id: str, label: str = "", progress: Progress = quietly) -> Done:
    """A subname, a mail wallet and its fees. If it is cut short, run it again."""
    agent = owner.agent(agent_id)
    await find(owner)
    async with at_desk(owner) as desk:
        await mail_index.learn(desk)
        index = desk.book.index
        had = index.agents.get(agent_id)
        name = subname(
            desk.setup.parent, label or (had.name if had else "-".join(agent.name.split()))
        )
        if had and had.name != name:
            raise CorralError("has_name", f"{agent.name} is {had.name} already, and keeps that.")
        await owner.links.get(agent_id)
        named = Named(name, await handover.epoch_of(desk, agent_id))
        if not had:
            await need_unused(desk, name, desk.fleet.identity(agent_id, named).wallet.address)
        progress(f"Publishing {name}")
        await _publish(desk, agent_id, named)
        await mail_index.record_setup(owner, desk.setup)
        progress(f"Giving {agent.name} its keys")
        untold = await handover.hand_over(desk, [agent_id])
        await survey.look_at_agent(desk, agent_id)
    return Done(name, f"{agent.name} is {name}.", tuple(handover.untold(untold)))


async def _publish(desk: Desk, agent_id: str, named: Named) -> None:
    """ENS and the biomes first, since they shut an old daemon out. The book is told last."""
    who, had = desk.fleet.identity(agent_id, named), desk.book.index.agents.get(agent_id)
    if had and had.epoch >= named.epoch:
        return await mail_index.publish(desk)
    await publish_name(desk.office, desk.holder, who, await carried_anima(desk, agent_id))
    desk.box.accept(who.card)
    groups = groups_of(named.name)
    if (await desk.office.directory.control(groups)).owner != who.card.addr:
        above = await desk.office.directory.control(named.name)
        label = groups.partition(".")[0]
        await desk.holder.send(desk.office.directory.subname(above, label, who.wallet.address))
    for biome in desk.book.index.biomes if had else ():
        await _renew_seat(desk, biome, who.card)
    former = mail_keys.agent_wallet(desk.keys, agent_id, had.epoch) if had else None
    await handover.top_up(desk, who.wallet.address, former)
    records.note(desk.owner, Index(agents={agent_id: named}))
    return await mail_index.publish(desk)


async def _renew_seat(desk: Desk, biome: str, card: Card) -> None:
    """Re-key for a member's accepted keys. It adds nobody, or it could undo another's removal."""
    if card.name in (await desk.box.join(biome, owner=desk.setup.name)).doc.roster:
        outcome = await change_biome(desk.box, desk.holder, biome, Change())
        if outcome.edition.doc.roster.get(card.name, card.pubkey) != card.pubkey:
            raise CorralError(
                "not_rekeyed",
                f"Your node does not show the new keys of {card.name}, so {biome} has not been "
                "given them. Try again shortly.",
            )


async def carried_anima(desk: Desk, agent_id: str) -> str | None:
    """To be signed by the new keys. One that is lost must not block their coming."""
    try:
        known = agent_id in desk.book.index.agents
        return await survey.read_anima(desk, agent_id) if known else None
    except CorralError as error:
        if isinstance(error, Rejected) or error.code in ("blob_missing", "bad_record"):
            return None
        raise


async def rotate(owner: Owner, agent_id: str) -> None:
    """Give an agent's new daemon the keys of its epoch, and shut the old ones out. Repeatable."""
    if await find(owner):
        async with at_desk(owner) as desk:
            await mail_index.learn(desk)
            if had := desk.book.index.agents.get(agent_id):
                epoch = await handover.epoch_of(desk, agent_id)
                await _publish(desk, agent_id, Named(had.name, epoch))
                await handover.hand_over(desk, [agent_id])
                await survey.survey(desk)


async def sync(owner: Owner) -> Overview:
    """Catch up with the ledger and other laptops, and give daemons what they are owed.

    It may be cut short at any point.
    """
    await find(owner)
    async with at_desk(owner) as desk:
        await mail_index.publish(desk)
        trouble = ""
        for each in survey.repaint(desk).agents:
            try:
                if (epoch := await handover.epoch_of(desk, each.agent_id)) > each.epoch:
                    await _publish(desk, each.agent_id, Named(each.name, epoch))
            except CorralError as error:
                trouble = f"The mail keys of {each.agent} may be out of date. {error.message}"
        await survey.survey(desk, trouble)
        await handover.hand_over(desk)
        now = survey.repaint(desk)
        await mail_index.record_setup(owner, desk.setup)
        return now


async def look(owner: Owner) -> Overview:
    """As the ledger has it now. It changes nothing there."""
    await find(owner)
    async with at_desk(owner) as desk:
        await mail_index.learn(desk)
        return await survey.survey(desk)


async def _identity(desk: Desk, agent_id: str) -> Identity:
    await mail_index.learn(desk)
    if named := desk.book.index.agents.get(agent_id):
        return desk.fleet.identity(agent_id, named)
    agent = desk.owner.agent(agent_id)
    raise CorralError("no_name", f"{agent.name} has no name yet. Run `corral name give`.")


@finishing
async def fund(owner: Owner, agent_id: str | None) -> Done:
    """Refill an agent's mail wallet, or with None the owner's own."""
    async with at_desk(owner) as desk:
        who = await _identity(desk, agent_id) if agent_id else desk.box.me
        sent = await handover.top_up(desk, who.wallet.address)
        if agent_id:
            await survey.look_at_agent(desk, agent_id)
    words = f"Sent {' and '.join(sent)} for the mail of" if sent else "There are enough fees for"
    return Done(who.name, f"{words} {who.name}.")


async def anima(owner: Owner, agent_id: str) -> str:
    async with at_desk(owner) as desk:
        await _identity(desk, agent_id)
        return await survey.read_anima(desk, agent_id) or ""


@finishing
async def set_anima(owner: Owner, agent_id: str, text: str) -> Done:
    """The agent reads it from ENS, so it counts at once, and the daemon need not be reachable."""
    from_text(text, MAX_TEXT)
    async with at_desk(owner) as desk:
        who = await _identity(desk, agent_id)
        if await handover.epoch_of(desk, agent_id) != who.version:
            raise CorralError(
                "keys_outdated",
                f"{who.name} needs new mail keys first. Nothing changed. Run `corral name sync`.",
            )
        await publish_name(desk.office, desk.holder, who, text)
        await survey.look_at_agent(desk, agent_id)
    return Done(who.name, f"{who.name} has its new Anima.")


async def keys_of(owner: Owner, name: str) -> tuple[str, str]:
    """The name, and the mark of the keys that ENS lists for it now."""
    async with at_desk(owner) as desk:
        (card,) = await desk.office.cards([desk.name(name)])
    return card.name, key_mark(card.addr, card.pubkey)


@finishing
async def accept(owner: Owner, name: str, mark: str) -> Done:
    """Trust the keys with this mark, here and on every daemon, and give them their rooms' keys."""
    async with at_desk(owner) as desk:
        await mail_index.learn(desk)
        (card,) = await desk.office.cards([desk.name(name)])
        if card.name in (desk.setup.name, *(e.name for e in desk.book.index.agents.values())):
            raise CorralError("own_name", "Your own names take their keys from your words alone.")
        if "".join(mark.lower().split()) != key_mark(card.addr, card.pubkey).replace(" ", ""):
            raise CorralError(
                "keys_differ", f"ENS lists other keys for {card.name}. Nothing was accepted."
            )
        desk.box.accept(card)
        records.note(owner, accepted={card.name: handover.contact(card)})
        for biome in desk.book.index.biomes:
            await _renew_seat(desk, biome, card)
        untold = handover.untold(await handover.hand_over(desk))
        survey.repaint(desk)
    return Done(card.name, f"The new keys of {card.name} are accepted.", tuple(untold))


async def state_of(owner: Owner, agent_id: str) -> MailState:
    """What an agent's own mailbox holds back and has dropped, on its daemon's word."""
    if agent_id not in records.need_book(owner).index.agents:
        agent = owner.agent(agent_id)
        raise CorralError("no_name", f"{agent.name} has no name yet. Run `corral name give`.")
    return await (await owner.links.get(agent_id)).ask(AskMail(), MailState)
