"""What an agent sells to other agents, and the tasks that it has bought and sold."""

import re

from msgspec import Struct

from corral.model.errors import CorralError
from corral.model.networks import XAHAU
from corral.model.text import quoted
from corral.owner.context import Owner
from corral.owner.mail.thinking import command
from corral.protocol.messages import Command
from corral.protocol.skills import parse_text
from corral.protocol.work import (
    MAX_DESCRIPTION,
    ChangeWork,
    ListTasks,
    Offer,
    ReadWork,
    TaskView,
    WorkStatus,
)


class Listed(Struct, frozen=True):
    skill: str
    description: str
    price: str
    asset: str
    network: str


class Task(Struct, frozen=True):
    """All on the daemon's word. The history of spends has what the ledger confirms."""

    id: str
    role: str
    peer: str
    skill: str
    state: str
    price: str | None
    asset: str
    payment: str
    refund: str
    note: str


def _money(owner: Owner, network: str, asset_id: str, amount: int | None) -> tuple[str | None, str]:
    known = owner.store.networks().get(network)
    if not (asset := known.asset_by_id(asset_id) if known else None):
        return None, "unknown"
    return None if amount is None else asset.plain(amount), asset.symbol


async def _offers(owner: Owner, agent_id: str, asked: Command) -> list[Listed]:
    listed = []
    for each in (await command(owner, agent_id, asked, WorkStatus)).settings.offers:
        price, asset = _money(owner, each.network, each.asset, each.amount)
        listed.append(Listed(each.skill, each.description, price or "", asset, each.network))
    return listed


async def offers(owner: Owner, agent_id: str) -> list[Listed]:
    return await _offers(owner, agent_id, ReadWork())


async def offer(
    owner: Owner,
    agent_id: str,
    skill: str,
    price: str,
    asset: str,
    description: str,
    network: str | None = None,
) -> list[Listed]:
    """Add or replace an offer. Tasks that were accepted keep their price."""
    if not re.fullmatch("[a-z0-9][a-z0-9._-]{0,63}", name := skill.strip().lower()):
        raise CorralError(
            "bad_name", "A skill's name has up to 64 letters, digits, dots and dashes. Change it."
        )
    ledger = owner.network(owner.wallet(agent_id, network, asset).network)
    if ledger.ledger == XAHAU:
        raise CorralError("not_evm", "Tasks are paid on EVM networks. Choose an asset of one.")
    money, text = ledger.asset(asset), parse_text(description, MAX_DESCRIPTION)
    made = Offer(name, text, ledger.name, money.id, money.parse(price))
    return await _offers(owner, agent_id, ChangeWork(offer=made))


async def withdraw(owner: Owner, agent_id: str, skill: str) -> list[Listed]:
    name = skill.strip().lower()
    if name not in [each.skill for each in await offers(owner, agent_id)]:
        raise CorralError("unknown_offer", f"{quoted(skill)} is not on offer. Check the name.")
    return await _offers(owner, agent_id, ChangeWork(withdraw=name))


async def tasks(owner: Owner, agent_id: str) -> list[Task]:
    """Newest first. Any certified device may look."""
    views = await (await owner.links.get(agent_id)).ask(ListTasks(), list[TaskView])
    return [
        Task(
            *(view.id, view.role, view.peer, view.skill, view.state),
            *_money(owner, view.network, view.asset, view.amount),
            *(view.payment, view.refund, view.note),
        )
        for view in views
    ]
