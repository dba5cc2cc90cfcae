"""A fleet with something on every page, and what each dialog is opened with."""

import time
from decimal import Decimal
from types import SimpleNamespace

from corral.hosts.leasing import LANDLORDS, Lease
from corral.model.clusters import Kind, Terms
from corral.model.networks import XAH
from corral.owner import alarms, cards, fleet, skills, tags
from corral.owner.bulk import plans
from corral.owner.deploy import records as deploys
from corral.owner.leases import records as leases
from corral.owner.mail import biomes, thinking
from corral.owner.memory import checkpoints
from corral.owner.payees import editing
from corral.owner.payees.book import Entry
from corral.owner.records import Place
from corral.owner.signers import book, cosigning, managing, reading
from corral.owner.signers.papers import Paper
from corral.owner.xahau import accounts as xahau
from corral.owner.xahau import cluster_actions, cluster_founding, clusters
from support.world import PAYEE

LONG = "The quarterly procurement and reconciliation agent, EMEA no. 0042"[:64]
EVM, XAHAU = "sandbox", "sandbox-xahau"


async def _cluster(owner, agent):
    terms = Terms(kind=Kind.COMMISSION, seats=3, moment_ledgers=600, rate=XAH.parse("1"), moments=3)
    plan = await cluster_founding.plan_for(owner, LONG, terms, XAHAU)
    cluster = (await cluster_founding.found(owner, plan, lambda _step: None)).cluster
    await cluster_actions.join(owner, cluster, agent.id, "ed" + "11" * 32, "")
    return clusters.listed(owner)[0]


async def _signing(owner, agent):
    """A handover that waits for an offline key."""
    signer = await managing.add(owner, "offline", "Cold key", address=PAYEE)
    await managing.hand(owner, signer, agent, progress=lambda _step: None)
    return book.waiting(owner)[0]


def _leased(owner, agent):
    """Akash is not set up here, so nothing ever asks it."""
    address, soon = "akash:provider", time.time() + 9 * 86400
    lease = Lease(id="1", address=address, state="active", per_day=Decimal("0.4"), paid_until=soon)
    tenancy = leases.Tenancy(slot="s", address=address, name=agent.name, lease_id="1", lease=lease)
    leases.save(owner, tenancy)
    owner.store.update_agent(agent.id, place=Place(address, "", "s", "1"))
    return tenancy


async def fill(owner):
    """Gives a value for each name that the parameters of dialogs go by."""
    agent = next(each for each in owner.store.agents() if each.name == "scout")
    await fleet.rename(owner, agent.id, LONG)
    tags.retag(owner, [agent], add="research, procurement, europe", remove="")
    payee = await editing.plan_entry(owner, LONG, "0x" + "ab" * 20, "", "cloud", replacing="")
    await editing.apply(owner, payee, acknowledged=True)
    await checkpoints.backup(owner, agent.id, lambda _step: None)
    wish = biomes.Change(add=["scout.corral.eth", "scribe.corral.eth"], goal=f"Keep up with {LONG}")
    biome = (await biomes.create(owner, "council", wish)).biome
    cluster, signing = await _cluster(owner, agent), await _signing(owner, agent)
    tenancy = _leased(owner, agent)
    alarms.raise_alarm(owner, alarms.Alarm("tour", LONG, f"{LONG}. " * 4, severe=True))

    agent, network, request = owner.agent(agent.id), owner.network(EVM), owner.store.inbox()[0]
    asset = network.asset("USDC")
    holding = agent.wallet(EVM).view.holdings[asset.id]
    plan = deploys.Plan(name=LONG, network=EVM)
    return {
        **dict.fromkeys(("added", "made", "sent"), lambda _made: None),
        **dict.fromkeys(("name", "title", "what", "offered", "key"), LONG),
        **dict.fromkeys(("holding", "held"), holding),
        "agent": agent,
        "agents": owner.store.agents(),
        "agent_id": agent.id,
        "network": EVM,
        "Network": network,
        "asset": asset,
        "asset_id": asset.id,
        "symbol": "USDC",
        "address": PAYEE,
        "request": request,
        "requests": [request],
        "card": cards.card(owner, request, instant=True),
        "checkpoint": checkpoints.timeline(owner, agent.id)[0].id,
        "compare": False,
        "biome": biome,
        "cluster": cluster,
        "landlord": LANDLORDS["akash"],
        "tenancy": tenancy,
        "deployment": deploys.Deployment(
            slot="d", host="user@host.example", python="", plan=plan, harness=b"", started=0
        ),
        "plan": plans.freeze(owner.store.agents()),
        "signing": signing,
        "review": cosigning.Review(
            Paper.of(signing), reading.read(owner, signing.typed), None, PAYEE
        ),
        "now": await thinking.read(owner, agent.id),
        "Form": next(f for f in await skills.forms(owner, agent.id) if f.skill.can_spend),
        "skill": LONG,
        "typed": {},
        "entry": Entry(LONG, PAYEE),
        "found": SimpleNamespace(address=xahau.address(owner), network=XAHAU),
    }
