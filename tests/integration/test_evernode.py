"""Leasing from Evernode's stand-in hosts. test_hosts.py has the one with a real instance."""

import asyncio
import os
from contextlib import aclosing
from decimal import Decimal

import pytest
from msgspec.structs import replace

from corral.hosts.evernode import open_market
from corral.hosts.evernode.renewing import judge
from corral.hosts.evernode.tokens import units_in, whole
from corral.hosts.interface import Needs
from corral.hosts.leasing import DAY, Account
from corral.hotpocket.instance import Instance
from corral.ledgers.interface import quietly
from corral.ledgers.xahau.addresses import address_of
from corral.ledgers.xahau.reading import Ledger
from corral.model.errors import CorralError
from corral.model.limits import Holding, Limit
from corral.model.spends import State
from corral.owner import wallets
from corral.protocol.tenancy import HoldUp, ShowTenancy, TenancyView
from corral.sandbox.xahau import server
from support.evernode import BASE_TIME, GENESIS, MOMENT, Tenant, evernode_world, tenancy
from support.hosts import refusal
from support.world import until

SLOT, NEEDS = "scout-1", Needs(None)
WEEK = Decimal("1.68")  # at the stand-in's usual price


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    """The places that were given a bundle. One whose port is 2 fails."""
    places = []

    async def provide(self, _needs, _progress):
        places.append(self._place)
        if self._place.user_port == 2:
            raise CorralError("daemon_silent", "It did not start.")

    monkeypatch.setattr(Instance, "provide", provide)
    return places


@pytest.fixture
async def leasing(tmp_path):
    async with tenancy(tmp_path) as both:
        yield both


def events(host):
    return [event.removeprefix("evn").removesuffix("Lease") for event, _ in host.received]


async def outwait(net, host, heard, work):
    """`work`, while the time for a reply runs out after `host` has got `heard` requests."""
    task = asyncio.ensure_future(work)
    await until(lambda: task.done() or len(host.received) >= heard)
    net.node.advance(301)
    return await task


async def test_offers_are_the_active_hosts_that_can_run_an_agent(leasing):
    net, tenant = leasing

    def listed(*arguments, **options):
        net.register(address := address_of(os.urandom(20)), *arguments, **options)
        return f"evernode:{address}"

    old, doubtful = listed(short=True), listed("0.001", reputation=51)
    dear, cheap = listed("0.5"), listed("0.00001")
    for unfit in ({"taken": 2}, {"slots": 0}, {"ram": 1024}, {"version": (0, 8, 2)}):
        listed(**unfit)
    for _ in range(220):  # more than a page
        listed(age=2 * MOMENT + 1)
    net.write({b"EVR\3" + bytes(28): b"torn"})
    net.node.close()
    async with aclosing(open_market(tenant)) as market:
        offers = await market.offers()
        assert "at moment" in await market.check()
    assert [offer.address for offer in offers] == [cheap, dear, doubtful, old]
    best = offers[0]
    assert (str(best.per_day), best.cpus, best.memory_mb, best.disk_mb) == (
        "0.00024",
        2,
        4000,
        25000,
    )
    assert (best.country, offers[2].reputation, offers[1].upfront) == ("DE", 0.2, 84)
    assert (offers[3].per_day, offers[3].reputation) == (None, None)


@pytest.mark.parametrize("secp256k1", [False, True])
async def test_a_lease_is_bought_extended_and_ended(leasing, installed, secp256k1):
    net, tenant = leasing
    net.host("0.001")
    chosen = net.host("0.1", secp256k1=secp256k1)
    async with tenant.host(f"evernode: {chosen.address} ") as host:
        assert (await refusal(host.lease(SLOT))).code == "no_lease"
        await host.provide(SLOT, NEEDS, quietly)
        lease = await host.lease(SLOT)
        running = chosen.running[lease.id]
        assert (lease.state, lease.per_day) == ("active", Decimal("2.4"))
        assert running.expires - net.now > 7 * DAY - MOMENT
        assert 0 <= running.expires - lease.paid_until < MOMENT
        assert sum(tenant.pledges.values()) == 100 - net.balance(tenant.address)
        assert installed[0].node_key == "ed" + "0" * 64

        # 0.3 / 0.1 is less than 3 to a host.
        for _ in range(2):
            assert await host.extend(SLOT, Decimal("0.35"), "a") == Decimal("0.30000001")
        assert (await host.lease(SLOT)).paid_until == lease.paid_until + 3 * MOMENT
        for amount, words in (("0.09", "least"), ("1e30", "Send it more")):
            error = await refusal(host.extend(SLOT, Decimal(amount), amount))
            assert error.code == "not_extended" and words in error.message

    tenant.journal, tenant.lease = None, lease.id  # on another laptop
    async with tenant.host() as host:
        assert (await host.lease(SLOT)).address == f"evernode:{chosen.address}"
        await host.remove(SLOT, ())
        assert (await host.lease(SLOT)).state == "ended"
        assert (await refusal(host.extend(SLOT, Decimal(1), "b"))).code == "not_extended"
    await until(lambda: not net.token(lease.id))
    assert events(chosen) == ["Acquire", "Extend", "Extend", "Terminate"]


async def test_hosts_that_let_it_down_are_left_until_the_cap_is_reached(leasing, installed):
    net, tenant = leasing
    faults = [
        {"acquiring": "silent"},
        {"acquiring": "impersonated"},
        {"acquiring": "late"},
        {"acquiring": "garbled"},
        {"described": {"name": "another"}},
        {"described": {"domain": "a b"}},
        {"described": {"user_port": "2"}},
        {"extending": "refuse"},
        {"acquiring": "keep"},
    ]
    bad = [net.host(listed={"reputation": 255 - n}, **fault) for n, fault in enumerate(faults)]
    good = net.host(listed={"reputation": 200})
    async with tenant.host() as host:
        for each in bad:
            work = refusal(host.provide(SLOT, NEEDS, quietly))
            waits = each.acquiring in ("silent", "impersonated", "late")
            error = await (outwait(net, each, 1, work) if waits else work)
            assert (error.code, error.detail) == ("host_silent", f"evernode:{each.address}")
            assert "keeps 0.01 EVR" in error.message
            tenant.avoid.add(error.detail)
            await net.catch_up()  # a reply that comes too late is not taken for the next host's
        assert len(installed) == 2
        await until(lambda: all(events(each)[-1] == "Terminate" for each in bad[:-1]))
        assert sum(tenant.pledges.values()) == 100 - net.balance(tenant.address) == Decimal("0.09")

        tenant.cap = WEEK
        assert (await refusal(host.provide(SLOT, NEEDS, quietly))).code == "over_cap"
        assert good.received == []
        tenant.cap = 2
        await host.provide(SLOT, NEEDS, quietly)
        assert (await host.lease(SLOT)).id in good.running


async def test_a_host_that_refunds_or_has_nothing_fair_to_sell_is_passed_over(leasing):
    net, tenant = leasing
    refusing, empty = net.host("0.001", acquiring="refuse"), net.host("0.002", offers=0)
    baiting, good = net.host("0.5", listed={"price": "0.003"}), net.host()
    async with tenant.host() as host:
        await host.provide(SLOT, NEEDS, quietly)
        assert (events(refusing), empty.received, baiting.received) == (["Acquire"], [], [])
        assert sum(tenant.pledges.values()) == 100 - net.balance(tenant.address) == WEEK

        before, good.extending = (await host.lease(SLOT)).paid_until, "refuse"
        error = await refusal(host.extend(SLOT, Decimal(1), "a"))
        assert error.code == "not_extended" and "invalid_extend_lease" in error.detail
        good.extending = "silent"
        error = await outwait(net, good, 4, refusal(host.extend(SLOT, Decimal(1), "b")))
        again = await refusal(host.extend(SLOT, Decimal(1), "b"))
        assert error.code == again.code == "extension_unconfirmed"
        assert (await host.lease(SLOT)).paid_until == before
        assert net.balance(tenant.address) == 99 - WEEK


async def test_cheap_rent_is_paid_far_ahead_and_a_host_that_gives_less_gets_no_more(
    leasing, monkeypatch
):
    async def holding(*_):
        return Holding(balance=plenty, limit=Limit(plenty, plenty), spent=0)

    (net, tenant), plenty = leasing, units_in(Decimal(100))
    landlord = net.host("0.001")
    monkeypatch.setattr(Ledger, "holding", holding)
    async with tenant.host() as host, aclosing(open_market(tenant)) as market:
        await host.provide(SLOT, NEEDS, quietly)
        terms, governor = await host.renewal(SLOT, Decimal(0)), await market.governor()
        net.node.advance(4 * DAY)
        due = await judge(governor, tenant.address, terms, plenty)
        assert whole(due.payment.amount) == pytest.approx(28 * 24 * Decimal("0.001"))

        landlord.extending = "short"
        await host.extend(SLOT, Decimal("0.5"), "a")
        net.node.advance(MOMENT)
        after = await judge(governor, tenant.address, terms, plenty)
        assert (after.payment, after.hold_up) == (None, HoldUp.UNCONFIRMED)


@pytest.mark.parametrize("resumed", [True, False])
async def test_an_app_killed_at_any_payment_pays_once(leasing, monkeypatch, resumed):
    net, tenant = leasing
    landlord, answer, tasks = net.host(), server.answer, []

    def killing(node, method, params):
        result = answer(node, method, params)
        if method == "submit" and result.get("engine_result") == "tesSUCCESS" and tasks:
            tasks.pop().cancel()
        return result

    monkeypatch.setattr(server, "answer", killing)
    for _ in range(2 if resumed else 1):
        async with tenant.host() as host:
            tasks.append(task := asyncio.create_task(host.provide(SLOT, NEEDS, quietly)))
            await asyncio.wait([task])
            assert task.cancelled()
    async with tenant.host() as host:
        await (host.provide(SLOT, NEEDS, quietly) if resumed else host.remove(SLOT, ()))
        assert (await host.lease(SLOT)).state == ("active" if resumed else "ended")
    await until(lambda: events(landlord) == ["Acquire", "Extend" if resumed else "Terminate"])
    paid = WEEK if resumed else Decimal("0.01")
    assert sum(tenant.pledges.values()) == 100 - net.balance(tenant.address) == paid


async def test_what_cannot_work_is_refused_in_clear_words(tmp_path, monkeypatch):
    async with tenancy(tmp_path, money=None) as (net, tenant):

        async def refused(method, address="evernode", *arguments):
            async with tenant.host(address) as host:
                error = await refusal(getattr(host, method)(*arguments or [NEEDS]))
            return f"{error.code}: {error.message}"

        providing = "provide", "evernode", SLOT, NEEDS, quietly
        assert "no_offers" in await refused("check")
        landlord, answer = net.host(), server.answer
        assert "no_offers" in await refused("check", f"evernode:{GENESIS}")
        assert "bad_address" in await refused("check", "evernode:nonsense")
        async with tenant.host() as host:
            assert "trust line" in (await host.check(NEEDS))[1]
        assert "has 0 EVR to spend, and this takes 1.68 EVR" in await refused(*providing)
        net.give(tenant.address, 1)
        net.node.close()
        assert "too_little_money" in await refused("check")
        tenant.price_cap = Decimal("0.2")
        assert "no_offers" in await refused(*providing)

        for reply, words in (
            ({"error": "slowDown"}, "limiting requests"),
            ({"x": 1}, "node_error"),
        ):
            with monkeypatch.context() as patch:

                def unwell(node, method, params, reply=reply):
                    return reply if method == "account_namespace" else answer(node, method, params)

                patch.setattr(server, "answer", unwell)
                assert words in await refused("check")

        tenant.journal = b'{"version": 2, "attempt": 7}'
        assert "data_too_new" in await refused(*providing)
        tenant.account = Account(governor=GENESIS)
        assert "no_evernode" in await refused("check")
        tenant.account, tenant.network = Account(), replace(tenant.network, assets=())
        assert "corral token add EVR." in await refused("check")
        assert landlord.received == []


async def test_a_daemon_renews_its_lease_within_its_limits_and_allowance(tmp_path, anvil):
    async with evernode_world(tmp_path, anvil) as (world, net):
        net.folder, owner, agent = None, world.owner, world.agent().id
        network, treasury = owner.network("sandbox-xahau"), world.treasury()
        tenant, expected = Tenant(network, owner.home, owner.keys.need_owner()), []
        tenant.treasury, tenant.expect = lambda _: treasury, lambda *what: expected.append(what)
        landlord, evr = net.host("0.1"), network.asset("EVR")

        async def ask(command, kind=object):
            return await (await owner.links.get(agent)).ask(command, kind, tenant.keys)

        async def allow(amount):
            await ask(await host.renewal(SLOT, Decimal(amount)))

        async def held_up(cause):
            async def seen():
                return (view := await ask(ShowTenancy(), TenancyView)).hold_up == cause and view

            return await until(seen)

        def rents():
            return [amount for _, amount in landlord.received[2:]]

        async with tenant.host() as host:
            await host.provide(SLOT, NEEDS, quietly)
            lease = await host.lease(SLOT)
            await allow(7)
            assert net.token(lease.id)["Owner"] == treasury
            assert (await host.lease(SLOT)).paid_until == lease.paid_until

            # Its limit is 5 a payment. The rest of the allowance follows a moment later.
            net.node.advance(6 * DAY + MOMENT - (net.now - BASE_TIME) % MOMENT)
            await world.restart()
            await until(lambda: rents()[:1] == [5])
            await world.restart()
            net.node.advance(MOMENT)
            await allow(7)
            assert (await held_up(HoldUp.ALLOWANCE)).spent == evr.parse("7")
            assert rents() == [5, 2] and net.balance(treasury) == 493
            assert (await host.lease(SLOT)).paid_until == lease.paid_until + 70 * MOMENT

            assert await host.extend(SLOT, Decimal("0.1"), "mine") == Decimal("0.1")
            assert net.balance(treasury) == 493
            assert expected == [(treasury, evr.id, landlord.address, evr.parse("0.1"))]

            # A refusal is refunded, and tried again in the next moment.
            landlord.extending = "refuse"
            net.node.advance(MOMENT)
            await allow(100)
            await held_up(HoldUp.REFUSED)
            assert net.balance(treasury) == 493

            # Over the limit it asks, and a host that then confirms nothing gets no more.
            small = {evr.id: Limit.parse(evr, "1", "1")}
            await wallets.set_limits(owner, agent, network.name, small)
            net.node.advance(MOMENT)
            landlord.extending = "silent"
            await allow(100)
            await held_up(HoldUp.APPROVAL)
            (waiting,) = (await world.corral("pending", "--json")).json
            approved = await world.corral("approve", waiting["id"], "--yes", "--json")
            assert approved.json["state"] == State.SETTLED
            net.node.advance(MOMENT)
            await allow(100)
            await held_up(HoldUp.UNCONFIRMED)
            assert rents()[3:] == [5, Decimal(waiting["amount"])]

            await host.remove(SLOT, ())
            await until(lambda: not net.token(lease.id))
