"""The owner's own mail: to any name, and in its biomes."""

from corral.hermes.archive import Message
from corral.hermes.envelopes import MAX_TEXT
from corral.model.errors import CorralError
from corral.owner.context import Owner, finishing
from corral.owner.mail import index, names, survey, views
from corral.owner.mail.desk import Desk, at_desk
from corral.protocol.skills import parse_text


async def _follow_biomes(desk: Desk) -> None:
    await index.learn(desk)
    for name in set(desk.book.index.biomes) - {each.doc.name for each in desk.box.biomes()}:
        await survey.look_at_biome(desk, name)


@finishing
async def send(
    owner: Owner, to: str, text: str, *, thread: str | None = None, reply_to: str | None = None
) -> Message:
    """To a biome, an ENS name or one of our agents. Returns once it is on the ledger."""
    text = parse_text(text, MAX_TEXT)
    await names.find(owner)
    async with at_desk(owner) as desk:
        await _follow_biomes(desk)
        try:
            return await desk.box.send(desk.name(to), text, thread=thread, reply_to=reply_to)
        except CorralError as error:
            if error.code != "no_gas":
                raise
            raise CorralError(
                "mail_fees",
                "The fees for your mail have run out, so nothing was sent. Run `corral name fund`.",
            ) from None
        finally:
            survey.repaint(desk)
            views.tell(owner)


async def fetch(owner: Owner, peer: str | None = None) -> str | None:
    """Take in what has been posted, unless an open window does. Gives `peer` as views spell it."""
    await names.find(owner)
    async with at_desk(owner) as desk:
        name = desk.name(peer) if peer is not None else None
        await _follow_biomes(desk)
        await desk.catch_up()
        survey.repaint(desk)
    return name
