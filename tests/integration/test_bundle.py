"""The bundle on a stand-in instance: from the bootstrap contract to a real daemon."""

import asyncio
import hashlib
import io
import json
import os
import tarfile
import zipfile

import msgspec
import pytest
from aiohttp import web
from nacl.signing import SigningKey

from corral.channel.carrier import dial
from corral.channel.pairing import PairingCode
from corral.channel.session import connect, new_secret
from corral.hosts.build import this_build
from corral.hosts.interface import Needs
from corral.hotpocket import bundle, desk, wire
from corral.hotpocket.instance import STEPS, Instance
from corral.model.errors import CorralError
from support.instance import execute, leased
from support.web import serving

OWNER = SigningKey(bytes([2]) * 32)
PUBLIC = wire.public_key(OWNER)


async def refusal(work):
    with pytest.raises(CorralError) as caught:
        await work
    return caught.value


async def shake_hands(code):
    code = PairingCode.parse(code)
    await (await connect(await dial(code.route), new_secret(), code.daemon_key, b"")).close()
    return code


def changed(build):
    code = io.BytesIO(build.code)
    with zipfile.ZipFile(code, "a") as archive:
        archive.writestr("corral/later.txt", "a later build")
    return msgspec.structs.replace(build, code=code.getvalue())


async def test_an_owner_installs_pairs_fills_and_upgrades(tmp_path):
    build, steps = this_build(), []
    async with leased(tmp_path / "contract", PUBLIC) as (place, cluster):
        machine, instance = cluster.machine, Instance(place, OWNER)
        error = await refusal(Instance(place, SigningKey.generate()).provide(Needs(build), print))
        assert (error.code, error.detail) == ("upload_refused", "UserNotAllowed")

        await instance.provide(Needs(build), steps.append)
        assert steps == list(STEPS)
        pid = (machine.site / "daemon.pid").read_text()
        await instance.provide(Needs(build), steps.append)
        assert (machine.site / "daemon.pid").read_text() == pid

        code = await shake_hands(await instance.pairing_code())
        assert code.route == f"ws://127.0.0.1:{place.gp_tcp_port}"
        replicated = {"patch.cfg", "state/contract.py", "state/start.sh", "state/state.json"}
        assert machine.replicated.keys() == replicated

        (tmp_path / "notes").write_bytes(notes := os.urandom(2**22 + 1))
        with tarfile.open(tmp_path / "folder.tar.gz", "w:gz", compresslevel=0) as archive:
            archive.add(tmp_path / "notes", "notes")
        await instance.fill(tmp_path / "folder.tar.gz")
        assert (machine.site / "home/workspace/notes").read_bytes() == notes

        # A request is good once, and only from the lease's owner.
        between = desk.box(OWNER, place.node_key)
        request = msgspec.msgpack.encode(desk.Request(b"id", 1000, "status"))
        sealed, stranger = b"sealed:" + between.encrypt(request), "ed" + "03" * 32
        [told] = execute([machine], {stranger: [sealed]})[0][stranger]
        assert json.loads(told)["serial"] < 1000
        assert between.decrypt(execute([machine], {PUBLIC: [sealed]})[0][PUBLIC][0])
        for again in (sealed, b"sealed:" + bytes(99)):
            assert execute([machine], {PUBLIC: [again]}) == [{PUBLIC: [b"refused"]}]

        assert await instance.send(b"survey the north") == 1

        assert not await instance.upgrade(build, print)
        assert await instance.upgrade(changed(build), print)
        assert (machine.site / "daemon.pid").read_text() != pid
        assert await instance.roll_back()
        assert not await instance.upgrade(build, print)
        assert len(list(machine.site.glob("programs/builds/*"))) == 1
        assert (await shake_hands(await instance.pairing_code())).daemon_key == code.daemon_key


async def test_a_download_with_another_hash_is_never_run(tmp_path, monkeypatch):
    async def other(_request):
        return web.Response(body=b"another program")

    app = web.Application()
    app.router.add_get("/micromamba", other)
    async with serving(app) as url, leased(tmp_path, PUBLIC, bare=True) as (place, cluster):
        pin = {"url": f"{url}/micromamba", "sha256": hashlib.sha256(b"the real one").hexdigest()}
        downloads = bundle.runtime() | {"micromamba": pin, "channel": url}
        monkeypatch.setattr(bundle, "runtime", lambda: downloads)
        error = await refusal(Instance(place, OWNER).provide(Needs(this_build()), print))
        assert error.code == "install_failed" and "pinned hash" in error.detail
        assert not list(cluster.machine.site.glob("scratch/*"))


async def test_the_bootstraps_refusals_are_named_and_it_can_be_tried_again(tmp_path, monkeypatch):
    def zipped(program, script):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr("contract.config", json.dumps({"bin_path": program}))
            archive.writestr("install.sh", f"#!/bin/sh\n{script}")
        return packed.getvalue()

    uploads = {
        "UnzipFailed": b"not a zip",
        "BinaryNotFound": zipped("absent", ""),
        "InstallScriptFailed": zipped("/bin/sh", "exit 1"),
        "the bundle is over 10 MiB": bytes(10 * 2**20),
    }
    needs = Needs(await asyncio.to_thread(this_build))
    async with leased(tmp_path, PUBLIC, bare=True) as (place, _):
        for said, content in uploads.items():
            monkeypatch.setattr(bundle, "make", lambda *_, content=content: content)
            error = await refusal(Instance(place, OWNER).provide(needs, print))
            assert (error.code, error.detail) == ("upload_refused", said)
