"""The Akash host against a stand-in Console whose providers start real daemons."""

import asyncio
import json
import time
from contextlib import aclosing
from decimal import Decimal

import pytest
from msgspec.structs import replace

from corral.channel.pairing import PairingCode
from corral.hosts.akash import escrow, open_host, open_market
from corral.hosts.interface import Needs
from corral.keys.device import DeviceKeys
from corral.keys.owner import OwnerKeys
from corral.model.errors import CorralError
from corral.owner.connection import Connection
from support.akash import CHEAP, DEAR, KEY, UACT, Provider, Tenant, running_akash
from support.containers import IMAGE
from support.hosts import refusal
from support.world import run, until

SLOT, NEEDS = "scout-0a1b2c3d", Needs(None)
OWNER, STRANGER = Tenant.keys, OwnerKeys("zoo " * 23 + "vote")
CREATE, LEASE = "POST /v1/deployments", "POST /v1/leases"
DEPOSIT, CLOSE = "POST /v1/deposit-deployment", "DELETE /v1/deployments/{dseq}"


@pytest.fixture
async def akash(tmp_path):
    async with running_akash(tmp_path) as console:
        yield console


@pytest.fixture
def tenant(akash):
    return Tenant(akash.account)


@pytest.fixture
async def host(tenant):
    async with aclosing(open_host("akash", tenant)) as opened:
        yield opened


def provide(host):
    return host.provide(SLOT, NEEDS, lambda _step: None)


def count(akash, name):
    return [each[0] for each in akash.requests].count(name)


async def enter(code, keys):
    device = DeviceKeys.generate(keys, "laptop")
    await (await Connection.open(code.route, code.daemon_key, device, code.secret)).close()


async def test_a_daemon_is_leased_admits_only_its_owner_and_is_removed(akash, tenant, host):
    async with aclosing(open_market(tenant)) as market:
        (offer,) = await market.offers()
        assert (offer.per_day, offer.upfront) == (Decimal("0.18"), Decimal("2.52"))
        assert "20.00 USD" in await market.check()
    assert await host.check(NEEDS) == [] and not akash.deployments
    await provide(host)
    code = PairingCode.parse(await host.pairing_code(SLOT))
    (deployment,) = akash.deployments.values()
    assert (deployment.provider, deployment.auto_top_up) == (CHEAP, False)
    assert deployment.funds == 2_100_000 == sum(tenant.pledges.values()) * UACT

    assert (await refusal(enter(code, STRANGER))).code == "other_owner"
    await enter(code, OWNER)
    await deployment.daemon.stop()
    other = "run", "--owner", STRANGER.authority_public.hex(), "--json"
    assert (await run("corral-agent", *other, env=deployment.daemon.env)).code == "other_owner"
    assert (await host.lease(SLOT)).state == "starting"
    deployment.daemon.start()
    await deployment.daemon.ready()
    await enter(code, OWNER)

    logs = await host.logs(SLOT)
    assert code.daemon_key.hex() in logs
    public = json.dumps([akash.requests, akash.proxied, logs, str(tenant.notes)])
    assert KEY not in public and "scout" not in json.dumps(akash.requests)

    await akash.pass_days(4)
    tenant.notes, tenant.id = {}, deployment.dseq  # as on a new laptop
    lease = await host.lease(SLOT)
    assert (lease.state, lease.address) == ("active", f"akash:{CHEAP}")
    assert lease.per_day == Decimal("0.15")
    assert lease.paid_until == pytest.approx(time.time() + 10 * 86400, abs=60)
    assert PairingCode.parse(await host.pairing_code(SLOT)) == code

    akash.faults[CLOSE] = [500] * 5
    error = await refusal(host.remove(SLOT, ()))
    assert error.code == "lease_left" and deployment.dseq in error.message
    akash.faults[CLOSE] = ["lost"]
    assert await host.remove(SLOT, ()) == await host.remove(SLOT, ()) == ""
    assert not akash.open and round(akash.balance) == 19_400_000
    assert (await host.lease(SLOT)).state == "ended"
    assert (await refusal(host.extend(SLOT, Decimal(1), "late"))).code == "not_extended"


async def test_lost_replies_and_a_killed_app_pay_once(akash, tenant, host, monkeypatch):
    theirs = open_host("akash", other := Tenant(akash.account))
    akash.faults[CREATE] = ["lost", "lost"]
    assert (await refusal(provide(host))).code == "service_unreachable"
    async with aclosing(theirs):
        await refusal(theirs.provide("another", NEEDS, print))
        await host.remove(SLOT, ())
        assert len(akash.open) == 1  # the order of another agent is not ours to close
        await theirs.remove("another", ())
    assert akash.balance == 20 * UACT and not any((tenant.pledges | other.pledges).values())

    for name in (CREATE, LEASE, DEPOSIT):
        akash.faults[name], before = [asyncio.Event()], count(akash, name)
        work = asyncio.create_task(provide(host))
        await until(lambda name=name, before=before: count(akash, name) > before)
        work.cancel()
        await asyncio.wait([work])
    await provide(host)
    (deployment,) = akash.open
    assert sum(bool(each.provider) for each in akash.deployments.values()) == 1
    assert deployment.funds == 2_100_000 == 20 * UACT - akash.balance

    async def paid(key, fault=None):
        akash.faults[DEPOSIT], before = [fault], akash.balance
        try:
            outcome = await host.extend(SLOT, Decimal("1.009"), key)
        except CorralError as error:
            outcome = error.code
        return outcome, (before - akash.balance) / UACT

    monkeypatch.setattr(escrow, "_LOOKS", 1)
    assert await paid("a", "lost") == (1, 1)
    assert await paid("a") == (1, 0)
    assert await paid("b", 429) == await paid("b", 402) == ("not_extended", 0)
    assert await paid("b") == (1, 1)
    assert await paid("c", "dropped") == await paid("c") == ("extension_unknown", 0)
    monkeypatch.setattr(escrow, "_LANDS_WITHIN", 0)
    assert await paid("c") == ("not_extended", 0)


async def test_providers_that_fail_are_closed_and_passed_over(akash, tenant, host):
    inside = "akash1" + "e" * 38
    akash.providers = {
        CHEAP: Provider("0.10", silent=True),
        DEAR: Provider("0.11", down=True),
        inside: Provider("0.12", host="192.168.0.1"),  # never dialled
    }
    for address in akash.providers:
        error = await refusal(provide(host))
        assert (error.code, error.detail) == ("host_silent", f"akash:{address}")
        assert not akash.open
        tenant.silent.add(error.detail)
    assert "No other provider" in (await refusal(provide(host))).message
    tenant.silent, tenant.price_cap = set(), Decimal("0.0999")
    error = await refusal(provide(host))
    assert error.code == "no_offers" and "0.1000" in error.detail
    assert not akash.open and akash.balance == 20 * UACT and not any(tenant.pledges.values())


async def test_bad_input_and_bad_replies_are_explained_and_cost_nothing(akash):
    async def refused(faults=(), **account):
        akash.faults = dict(faults)
        tenant = Tenant(replace(akash.account, **account))
        async with aclosing(open_host("akash", tenant)) as host:
            error = await refusal(provide(host))
            if tenant.notes:
                await host.remove(SLOT, ())
        assert KEY not in error.message + error.detail
        assert not akash.open and not any(tenant.pledges.values())
        return error.code

    assert await refused(key=KEY[:-1]) == await refused(key="a\nb" * 9) == "service_denied"
    assert await refused(url="ftp://127.0.0.1") == "bad_url"
    assert await refused(image=IMAGE.partition("@")[0] + ":latest") == "image_unpinned"
    assert await refused(image="") == "image_unpinned"
    assert await refused({CREATE: [429]}, key=f" {KEY}\n", image=f" {IMAGE} ") == "rate_limited"
    assert await refused({CREATE: [500]}) == "service_failed"
    assert await refused({"GET /v1/bids": [429, 503, "garbage"]}) == "bad_reply"
    assert await refused({LEASE: [402]}) == "insufficient_funds"
    assert akash.balance == 20 * UACT
    for akash.balance in (Decimal(400_000), Decimal(2 * UACT)):
        assert await refused() == "insufficient_funds"
    assert not any(each.provider for each in akash.deployments.values())
