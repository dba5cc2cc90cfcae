import asyncio
import time

import pytest
from aiohttp import web

from corral.agent.home import Home
from corral.agent.listening import pairing_code
from corral.model.errors import CorralError
from corral.model.nudges import parse_url
from corral.owner import fleet, nudges
from corral.protocol.nudging import SetNudges
from corral.sandbox.daemons import DaemonProcess
from support.web import serving
from support.world import PAYEE, until


@pytest.mark.parametrize(
    "url",
    [
        "",
        "hunter2",
        "syslog://hunter2",
        "dbus://hunter2",
        "file:///hunter2",
        "json://127.0.0.1/hunter2 syslog://",
        "ntfy://127.0.0.1/hunter2?attach=/notes",
        "slack://hunter2/b/c?to=x;TEMPLATE=/notes",
        "mailto://127.0.0.1/hunter2?pgp%70ub=/notes",
        "json://127.0.0.1/hunter2" + "x" * 3000,
    ],
)
def test_what_is_not_only_a_network_service_is_refused_without_being_repeated(url):
    with pytest.raises(CorralError) as raised:
        parse_url(url)
    assert "hunter2" not in raised.value.message + raised.value.detail


def test_a_url_is_taken_as_it_is_pasted():
    assert (
        parse_url(' "NTFYS://Host/Topic?priority=high"\r\n') == "ntfys://Host/Topic?priority=high"
    )


async def test_nudges_reach_a_service_say_little_and_come_seldom(tmp_path, world):
    owner, got = world.owner, []

    async def take(request):
        got.append((request.path, await request.json()))
        return web.Response(status=401 if "wrong" in request.path else 200)

    application = web.Application()
    application.router.add_post("/{token}", take)
    async with serving(application) as address:
        url = address.replace("http", "json") + "/hunter2"
        world.kill()
        ran = await world.corral("nudge", "set", "--at-once", "--json", stdin=url + "\n")
        assert ran.json == {"acknowledged": 0, "queued_for": ["scout"]}
        await world.restart()
        connection = await owner.links.get(world.agent().id)
        assert not nudges.standing(owner, [world.agent()])[0].queued
        with pytest.raises(CorralError, match="could not"):  # it takes the owner's signature
            await connection.call(SetNudges(time.time_ns(), "json://127.0.0.1:1/"))

        await world.spend("1")  # needs nobody
        await asyncio.gather(*(world.spend("777", reason="Click here") for _ in range(10)))
        await until(lambda: got)
        await nudges.send_test(owner)  # which goes out after any nudge that was due before it
        await world.restart()
        await world.spend("777")
        await until(lambda: connection.ended)
        assert "scout sent a test" in await nudges.send_test(owner)
        assert [(path, body["message"]) for path, body in got] == [
            ("/hunter2", "scout is waiting for you. Open Corral on your computer."),
            *[("/hunter2", "This is a test from scout. Nothing needs you.")] * 2,
        ]
        assert not any(part in str(got) for part in ("777", PAYEE, "Click"))

        new = DaemonProcess("new", tmp_path / "new")
        await new.ready()
        try:
            agent = await fleet.pair(owner, pairing_code(Home(new.home), None), "new")
            assert agent.info.nudges == nudges.for_fleet(owner).changed
            assert (await nudges.set_url(owner, url + "wrong", agent.id)).acknowledged == 1
            with pytest.raises(CorralError, match="did not take") as raised:
                await nudges.send_test(owner, agent.id)
            assert (await nudges.turn_off(owner)).acknowledged == 1
            ran = await world.corral("nudge", "show", "--json")
            shown = [(row["service"], bool(row["problem"])) for row in ran.json]
            assert shown == [("a webhook", True), (None, False)]
            assert (await nudges.follow_fleet(owner, agent.id)).acknowledged == 1
            assert not nudges.standing(owner, [owner.agent(agent.id)])[0].setting.service
        finally:
            await new.stop()
    kept = b"".join(file.read_bytes() for file in owner.home.glob("owner.db*"))
    assert b"hunter2" not in kept + new.log.read_bytes() + f"{ran.out}{raised.value}".encode()
