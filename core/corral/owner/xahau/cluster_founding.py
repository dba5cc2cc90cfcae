"""Founding a cluster. Every step looks at the ledger first, so a second run finishes the first."""

import re
from itertools import count

from msgspec import Struct

from corral.ledgers.interface import Progress, quietly
from corral.model.clusters import Cluster, Kind, Phase, Terms, parse_hash
from corral.model.errors import CorralError
from corral.model.networks import XAH, Network
from corral.model.text import parse_duration, parse_name, plural, quoted, roughly
from corral.owner.audit.log import record
from corral.owner.context import Owner, finishing
from corral.owner.xahau import accounts, cluster_actions, clusters
from corral.owner.xahau.cluster_actions import FEE_ROOM, Done
from corral.owner.xahau.cluster_watching import client_for, read, reread, watch


class Typed(Struct, frozen=True, kw_only=True):
    """Terms as a person gives them."""

    kind: str = "commission"
    seats: str = "3"
    moment: str = "1 hour"
    stake: str = "1"
    rate: str = ""
    moments: str = ""
    threshold: str = "80"
    contract: str = ""


class Plan(Struct, frozen=True, kw_only=True):
    name: str
    network: str
    address: str
    terms: Terms
    cost: int  # about what leaves the owner's account, in drops
    summary: str


def _whole(text: str, what: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text := text.strip()):
        raise CorralError("bad_terms", f"{quoted(text)} is not a whole number of {what}.")
    return int(text)


def parse_terms(typed: Typed, network: Network) -> Terms:
    if (kind := typed.kind.strip().lower()) not in list(Kind):
        raise CorralError("bad_terms", f"{quoted(kind)} is no kind. Choose {' or '.join(Kind)}.")
    terms = Terms(
        kind=Kind(kind),
        seats=_whole(typed.seats, "seats"),
        moment_ledgers=round(parse_duration(typed.moment) / network.block_seconds),
        stake=XAH.parse(typed.stake),
        rate=XAH.parse(typed.rate) if typed.rate.strip() else 0,
        moments=_whole(typed.moments.strip() or "0", "moments"),
        threshold=_whole(typed.threshold.strip().removesuffix("%"), "percent"),
        contract=parse_hash(typed.contract.strip() or "0" * 64),
    )
    if fault := terms.fault():
        raise CorralError("bad_terms", f"The cluster was not founded. {fault}")
    return terms


async def plan(owner: Owner, name: str, typed: Typed, network: str | None = None) -> Plan:
    """What founding would cost. Nothing is sent."""
    client = await client_for(owner, network)
    return await plan_for(owner, name, parse_terms(typed, client.network), client.network.name)


async def plan_for(owner: Owner, name: str, terms: Terms, network: str) -> Plan:
    client, name = await client_for(owner, network), parse_name(name)
    from corral.ledgers.xahau import cluster_hooks

    address = (await cluster_actions.own_account(owner, network)).address
    main = await accounts.account(owner, network)
    known = next((each for each in clusters.listed(owner) if each.name == name), None)
    if known and known.address != address:
        _, reading = await reread(owner, known)
        if (reading.phase, reading.terms, reading.founder) == (Phase.FUNDING, terms, main.address):
            cost = terms.budget - reading.escrow
            summary = f"{name} is founded already, and lacks {XAH.show(cost)} of its escrow."
            where = {"name": name, "network": known.network, "address": known.address}
            return Plan(**where, terms=terms, cost=cost, summary=summary)
    if not (known and known.address == address):
        clusters.free_name(owner, name)
    _, code_fee = await cluster_hooks.installation(client, terms.kind)
    reserves = (await client.server()).reserve(cluster_hooks.OWNED)
    cost = terms.budget + reserves + code_fee + FEE_ROOM
    moment = roughly(terms.moment_ledgers * client.network.block_seconds)
    lines = [
        f"A {terms.kind} cluster of {plural(terms.seats, 'seat')} on {client.network.label}, with "
        f"moments of about {moment}. It takes about {XAH.show(cost)} from your address:",
        *(
            [f"{XAH.show(terms.budget)} of escrow; what is not earned comes back"]
            * bool(terms.rate)
        ),
        f"{XAH.show(reserves)} of reserves, most of which come back when it closes",
        f"about {XAH.show(code_fee + FEE_ROOM)} of fees",
    ]
    summary = "\n  ".join(lines)
    return Plan(
        name=name, network=network, address=address, terms=terms, cost=cost, summary=summary
    )


@finishing
async def found(owner: Owner, plan: Plan, progress: Progress = quietly) -> Done:
    client, terms = await client_for(owner, plan.network), plan.terms
    from corral.ledgers.xahau import cluster_hooks
    from corral.ledgers.xahau import cluster_transactions as txs

    main = await accounts.account(owner, plan.network)
    account = await cluster_actions.own_account(owner, plan.network)
    cluster = Cluster(network=plan.network, address=plan.address, name=plan.name)
    if account.address == plan.address:
        install, code_fee = await cluster_hooks.installation(client, terms.kind)
        root = await client.account(account.address)
        needed = (await client.server()).reserve(cluster_hooks.OWNED) + code_fee + FEE_ROOM
        short = max(0, needed - (root.balance if root else 0))
        await cluster_actions.require_funds(owner, main, short + terms.budget)
        progress("Opening the cluster's account")
        if short:
            await main.do(txs.fund(account.address, short))
        progress("Installing its Hook")
        await account.do(install, fee_cap=client.network.fee_cap + code_fee)
        clusters.save(owner, cluster)
        await account.do(txs.found(terms, main.address))
    cluster, reading = await reread(owner, cluster)
    if reading.terms != terms:
        raise CorralError("busy", "Another cluster was founded at the same moment. Try again.")
    if reading.phase is Phase.FUNDING:
        progress("Funding the escrow")
        cluster = (
            await cluster_actions.fund(owner, cluster, terms.budget - reading.escrow)
        ).cluster
    record(owner, "membership", f"Founded the cluster {plan.name}.", address=plan.address)
    return Done(cluster, f"{plan.name} is open for bids at {plan.address}.")


async def find(owner: Owner, network: str | None = None) -> list[Cluster]:
    """Follow again what these words founded and is not closed. Gives those that were new.

    A name is not on the ledger, so each gets a numbered one.
    """
    network, found = accounts.network_named(owner, network).name, []
    for account in (await cluster_actions.own_accounts(owner, network))[:-1]:
        if clusters.stored(owner, network, account.address):
            continue
        if (await read(owner, network, account.address)).phase is not Phase.CLOSED:
            taken = {each.name.casefold() for each in clusters.listed(owner)}
            name = next(name for n in count(1) if (name := f"cluster-{n}") not in taken)
            found.append(await watch(owner, account.address, network, name))
    return found
