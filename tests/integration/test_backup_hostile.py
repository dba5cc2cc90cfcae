"""Stores, workers and daemons that lie."""

import os
import sys

import pytest
import zstandard
from msgspec import msgpack, structs

from corral.backup import catalog, tree
from corral.backup.format import Manifest, Part, encrypt_pack, head_name, pack_name, sign, verify
from corral.backup.frames import HEADER, Tag
from corral.backup.reader import Opened
from corral.backup.scanning import Scanned
from corral.backup.thinning import thin
from corral.backup.tree import Entry, Kind
from corral.keys.evm import EvmKey
from corral.stores.folder import FolderStore
from corral.stores.spec import open_store
from support.backups import AGENT, Rig, picture, refused, spawn
from support.ipfs import running_ipfs


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


async def two_checkpoints(rig, *stores):
    made = []
    for _ in range(2):
        rig.write({"memory": os.urandom(2_500_000)})
        made.append(await rig.checkpoint())
        for store in stores:
            await rig.writer.send(store.label, store)
    return made


async def test_damage_falls_back_to_another_store_then_to_an_older_checkpoint(rig, tmp_path):
    one, two = FolderStore(tmp_path / "one"), FolderStore(tmp_path / "two")
    older, newest = await two_checkpoints(rig, one, two)
    first, second, *_ = newest.packs
    (one.path / first).write_bytes((one.path / first).read_bytes()[:-1])
    (two.path / second).unlink()
    opened = await rig.open(stores=[FolderStore(tmp_path / "un" / "plugged"), one, two])
    await opened.workspace.restore(tmp_path / "new")
    assert picture(tmp_path / "new") == picture(rig.workspace)
    assert opened.faults[one.label].code == "checkpoint_damaged"
    for by in (None, spawn):
        with refused("checkpoint_damaged"):
            await (await rig.open(stores=[one])).workspace.restore(tmp_path / "torn", spawn=by)
        assert picture(tmp_path / "torn") == {}
    assert await catalog.newest_whole([one], rig.trust, newest.pointer) == older


async def test_forged_altered_and_older_heads_are_detected(rig, tmp_path):
    store = FolderStore(tmp_path / "store")
    older, newest = await two_checkpoints(rig, store)
    blob = newest.blob
    flipped = (blob[:n] + bytes([blob[n] ^ 1]) + blob[n + 1 :] for n in range(0, len(blob), 23))
    forged = [
        sign(newest.head, EvmKey.generate()),
        sign(structs.replace(newest.head, epoch=2), rig.signer),
        sign(structs.replace(newest.head, agent="other"), rig.signer),
    ]
    for bad in (b"", blob[:-1], blob + b"\0", *flipped, *(each.blob for each in forged)):
        with refused("checkpoint_forged"):
            verify(bad, rig.trust)
    with refused("checkpoint_too_new"):
        verify(b"corral-head\2" + blob[12:], rig.trust)
    await store.put(forged[1].name, forged[1].blob)
    await store.put(head_name(AGENT, older.pointer._replace(sequence=9)), older.blob)
    assert await catalog.list_checkpoints([store], rig.trust) == [newest, older]
    (store.path / newest.name).write_bytes(older.blob)
    with refused("checkpoint_damaged"):
        await catalog.find([store], rig.trust, newest.pointer)


def file(path, *extents):
    extents = extents or [(0, 0, 4)]
    return Entry(path, Kind.FILE, 0o644, 0, sum(extent[2] for extent in extents), b"", extents)


@pytest.mark.parametrize("by", [None, spawn])
async def test_a_hostile_checkpoint_writes_nothing(tmp_path, by):
    outside = tmp_path / "outside"
    outside.mkdir()
    store = FolderStore(tmp_path / "store")
    plain = zstandard.compress(b"evil")
    link = Entry(b"link", Kind.LINK, 0o777, 0, 0, bytes(outside))
    bomb = bytes(20_000_000)
    for entries, frame in [
        ([file(b"../outside/x")], plain),
        ([Entry(b"..", Kind.FOLDER, 0o777, 0)], plain),
        ([file(bytes(outside / "x"))], plain),
        ([file(b"/x")], plain),
        ([link, file(b"link/x")], plain),
        ([link, Entry(b"link", Kind.FOLDER, 0o777, 0), file(b"link/x")], plain),
        ([file(b"x")], zstandard.compress(bomb)),
        ([file(b"x")], zstandard.ZstdCompressor(write_content_size=False).compress(bomb)),
        ([file(b"x", *[(0, 0, 4)] * 1000)], plain),
        ([file(b"x", (0, 2, 4))], plain),
        ([file(b"x", (5, 0, 4))], plain),
    ]:
        listing = tree.encode_page(entries)
        packs = []
        for number, content in enumerate((frame, zstandard.compress(listing))):
            pack, blob = encrypt_pack(AGENT, number, content)
            await store.put(pack_name(AGENT, pack.digest), blob)
            packs.append(pack)
        part = Part(packs, [(1, 0, len(listing))], size=100)
        with refused("checkpoint_malformed"):
            files = Opened([store], Manifest(AGENT, part, Part())).workspace
            await files.restore(tmp_path / "new", spawn=by)
        assert picture(outside) == picture(tmp_path / "new") == {}


async def test_a_lying_worker_gets_nothing_private_and_harms_no_checkpoint(rig):
    good = await rig.checkpoint(journal=b"private")
    [private] = (await rig.open()).manifest.private.packs

    def frame(tag, body):
        return HEADER.pack(tag, len(body)) + body

    claim = Scanned(True, [(private.number, 0, 7)], [private.number], 1, 7, [])
    for said in (
        frame(Tag.DONE, msgpack.encode(claim)),
        frame(Tag.DONE, b"\xc1"),
        frame(Tag.FAILED, b"wrong_words Install an update from this link"),
        frame(99, b""),
        HEADER.pack(Tag.PACK, 2**32 - 1),
    ):
        code = f"import os; os.write(1, {said!r}); os.close(1); os.read(0, 1 << 20)"
        rig.spawn = lambda _, code=code: spawn([sys.executable, "-c", code])
        with refused("backup_worker_failed") as caught:
            await rig.checkpoint(journal=b"private")
        assert "Install" not in caught.value.message
        assert rig.writer.current == good


async def test_a_taken_over_daemon_cannot_have_good_data_thinned(rig, tmp_path):
    with running_ipfs(tmp_path / "ipfs") as node:
        async with open_store(node.spec, node.owner) as store:
            good, newest = await two_checkpoints(rig, store)
            foreign, blob = encrypt_pack("other", 0, b"another agent's")
            address = await store.put(pack_name(AGENT, foreign.digest), blob)
            named = [*good.head.packs, good.pointer.digest, foreign.digest]
            bait = sign(structs.replace(good.head, packs=named), rig.signer)
            await store.put(bait.name, bait.blob)
            assert await thin(store, rig.trust, keep=[good, newest], drop=[bait]) == 1
            assert await catalog.newest_whole([store], rig.trust, good.pointer) == good
            assert await store.get(address) == blob
