"""Stored files: encrypted, addressed by content, shared one at a time."""

import hashlib
import os
import random
from pathlib import Path

import pyrage
import pytest

from corral.model.errors import CorralError
from corral.owner import chat, skills
from corral.protocol.skills import PIECE
from support.world import playground

CONTENT = b"a secret plan " + random.Random(1).randbytes(2 * PIECE)


async def code(work):
    with pytest.raises(CorralError) as caught:
        await work
    return caught.value.code


def pieces(world):
    return [path for path in (world.daemon().home / "state/files").rglob("*") if path.is_file()]


async def test_files_round_trip_and_are_shared_one_at_a_time(tmp_path, anvil):
    async with playground(tmp_path, anvil, ("scout", "scribe")) as world:
        owner, agent, here = world.owner, world.agent().id, world.daemon().home / "workspace"
        (here / "the plan.bin").write_bytes(CONTENT)
        file = await world.sdk("upload", here / "the plan.bin")
        address = file["address"]
        assert (address, file["label"]) == (hashlib.sha256(CONTENT).hexdigest(), "the plan.bin")
        assert await world.sdk("upload", here / "the plan.bin") == file
        assert len(pieces(world)) == 3
        assert not any(b"secret plan" in path.read_bytes() for path in pieces(world))

        await world.restart()
        await world.sdk("download", f" {address[:8].upper()} ", here / "new/copy")
        assert (here / "new/copy").read_bytes() == CONTENT
        assert await code(world.sdk("download", address, here / "new/copy")) == "file_exists"

        ours, other = pyrage.x25519.Identity.generate(), pyrage.x25519.Identity.generate()
        await world.sdk("share", address, str(ours.to_public()), here / "for us.age")
        assert pyrage.decrypt((here / "for us.age").read_bytes(), [ours]) == CONTENT
        with pytest.raises(CorralError) as caught:
            await world.sdk("share", address, str(other))
        assert caught.value.code == "bad_recipient" and "SECRET" not in caught.value.message
        assert await code(world.sdk("call", "storage.receive", path="for us.age")) == "not_for_me"

        key = (await world.sdk("status", agent="scribe"))["age_key"]
        shared = await world.sdk("share", address, key)
        Path(shared["path"]).rename(world.daemon("scribe").home / "workspace/plan.age")
        received = await world.sdk("call", "storage.receive", path="plan.age", agent="scribe")
        assert (received["address"], received["label"]) == (address, "plan")

        await world.sdk("share", address, "Owner")
        (message,) = await chat.answers(owner, agent, 0, 30)
        assert address[:12] in message.text
        ran = await world.corral("files", "get", "scout", address[:12], tmp_path / "fetched")
        assert ran.status == 0 and (tmp_path / "fetched").read_bytes() == CONTENT

        # A store that swaps two pieces gives valid ciphertext, and the wrong file.
        first, second = (next(p for p in pieces(world) if p.name == name) for name in "01")
        swapped = first.read_bytes()
        first.write_bytes(second.read_bytes())
        second.write_bytes(swapped)
        assert await code(world.sdk("download", address, here / "bad")) == "file_damaged"
        assert await code(skills.fetch(owner, agent, address, tmp_path / "bad")) == "file_damaged"
        assert not [*tmp_path.rglob("bad"), *tmp_path.rglob(".corral-*")]


async def test_paths_quota_and_memory(world):
    owner, agent, here = world.owner, world.agent().id, world.daemon().home / "workspace"
    (here / "link").symlink_to("../state/identity.json")
    os.mkfifo(here / "pipe")
    for path, expected in {
        "../state/identity.json": "outside_workspace",
        "link": "outside_workspace",
        "pipe": "bad_file",
        "missing": "bad_file",
        "nul\0": "bad_file",
    }.items():
        assert await code(world.sdk("call", "storage.upload", path=path)) == expected

    (here / "empty").touch()
    empty = (await world.sdk("upload", here / "empty"))["address"]
    over_signer = world.sdk("download", empty, here / "link", overwrite=True)
    assert await code(over_signer) == "outside_workspace"

    with (here / "large").open("wb") as file:
        file.truncate(100 * 10**6)

    def peak():
        status = Path(f"/proc/{world.daemon().process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    await world.sdk("balance")  # the ledger's imports are not to be counted
    before = peak()
    large = (await world.sdk("upload", here / "large"))["address"]
    await world.sdk("download", large, here / "large", overwrite=True)
    assert peak() - before < 25 * 10**6

    await skills.set_quota(owner, agent, 100 * 10**6 + PIECE)
    (here / "more").write_bytes(CONTENT)
    held = len(pieces(world))
    assert await code(world.sdk("upload", here / "more")) == "quota"
    assert len(pieces(world)) == held
    await world.sdk("call", "storage.delete", address=large)
    await world.sdk("upload", here / "more")
    assert (await skills.files(owner, agent)).used == len(CONTENT) and len(pieces(world)) == 3
