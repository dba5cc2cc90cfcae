"""One suite for every kind of store, against the real server where one can be installed."""

import errno
import hashlib
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from msgspec import json, structs

from corral.backup.catalog import list_checkpoints
from corral.backup.thinning import thin
from corral.model.errors import CorralError
from corral.model.stores import Credentials, StoreSpec, Terms
from corral.stores.access import Powers, check_access
from corral.stores.arweave.store import ArweaveStore
from corral.stores.folder import FolderStore
from corral.stores.interface import MAX_BLOB
from corral.stores.spec import open_store, parse_store
from support.arweave import running_arweave
from support.backups import SECRET, Rig, open_checkpoint, refused
from support.codex import running_codex
from support.ipfs import running_ipfs
from support.s3 import free_ports, running_s3

SERVERS = {
    "s3": running_s3,
    "ipfs": running_ipfs,
    "codex": lambda _: running_codex(),
    "arweave": lambda _: running_arweave(credit=10**12),
}


@pytest.fixture(scope="module", params=["folder", *SERVERS])
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "folder":
        yield SimpleNamespace(spec=parse_store(str(folder)), owner=None, daemon=None)
    else:
        with SERVERS[request.param](folder) as running:
            yield running


@pytest.fixture
def opening(tmp_path):
    def opened(spec, login):
        if spec.kind == "arweave":
            return ArweaveStore(spec, SECRET, tmp_path / "payments", Terms().budget)
        return open_store(spec, login)

    return opened


@pytest.fixture
async def store(server, opening):
    async with opening(server.spec, server.owner) as opened:
        yield opened


@pytest.mark.parametrize("size", [0, 1, MAX_BLOB])
async def test_a_blob_comes_back_and_is_found_by_name_and_hash(store, size):
    data = os.urandom(size)
    address = await store.put(f"sizes/{size}", data)
    assert await store.get(address) == data
    assert await store.locate(f"sizes/{size}", hashlib.sha256(data).digest()) == address


async def test_a_put_never_overwrites(store):
    address = await store.put("once", b"first")
    try:
        assert await store.put("once", b"second") != address
    except CorralError as error:
        assert error.code == "blob_exists"
    assert await store.get(address) == b"first"


async def test_listing_and_deleting(store):
    names = ["list/a", "list/deep/b", "listless/c", "other/list/d"]
    blobs = [(name, await store.put(name, name.encode())) for name in names]
    assert await store.list("list") == blobs[:2]
    assert await store.list("nothing") == []
    if store.permanent:
        with refused("store_unsupported"):
            await store.delete(blobs[0][1])
        return
    for _ in range(2):
        await store.delete(blobs[0][1])
    assert await store.list("list") == blobs[1:2]
    with refused("blob_missing"):
        await store.get(blobs[0][1])


async def test_bad_names_and_large_blobs_are_refused(store):
    for name in ("", "../up", "/root", "a//b", "a/", "A", "a\\b", "a\n", "a" * 251):
        with refused("bad_blob_name"):
            await store.put(name, b"x")
        with refused("bad_blob_name"):
            await store.get(name)
    with refused("blob_too_large"):
        await store.put("large", bytes(MAX_BLOB + 1))


async def test_an_unreachable_store_is_not_a_missing_blob(server, opening, tmp_path):
    closed = f"http://127.0.0.1:{free_ports(1)[0]}"
    change = {
        "folder": {"location": str(tmp_path / "unplugged" / "backups")},
        "s3": {"endpoint": closed},
        "ipfs": {"location": closed},
        "codex": {"location": closed},
        "arweave": {"location": closed, "gateways": (closed,)},
    }[server.spec.kind]
    async with opening(structs.replace(server.spec, **change), server.owner) as gone:
        for attempt in (lambda: gone.get("a"), lambda: gone.put("a", b""), lambda: gone.list("a")):
            with refused("store_unreachable"):
                await attempt()


@pytest.mark.parametrize("server", ["s3", "ipfs", "codex"], indirect=True)
async def test_wrong_credentials_are_named_and_never_shown(server):
    async with open_store(server.spec, Credentials("hunter2", server.owner.key_id)) as store:
        for attempt in (lambda: store.put("a", b""), lambda: store.list("a")):
            with refused("store_denied") as caught:
                await attempt()
            assert "hunter2" not in str(caught.value.to_json())


@pytest.mark.parametrize("server", ["folder", "s3", "ipfs", "codex"], indirect=True)
async def test_the_check_tells_add_only_access_from_more(server, store):
    kind = server.spec.kind
    by_content = kind in ("ipfs", "codex")
    full = await check_access(server.spec, daemon=server.owner, owner=server.owner)
    assert full == Powers(can_delete=True, can_overwrite=not by_content)
    limited = await check_access(server.spec, daemon=server.daemon, owner=server.owner)
    assert limited == Powers(can_delete=kind == "folder", can_overwrite=not by_content)
    assert (not any(limited)) == by_content
    if kind == "s3":
        assert all(await check_access(server.spec, daemon=server.writer, owner=server.owner))
    assert await store.list("probes") == []


async def test_checkpoints_go_in_add_only_and_are_found_thinned_and_restored(
    server, store, opening, tmp_path
):
    rig = Rig(tmp_path)
    async with opening(server.spec, server.daemon) as adding:
        for _ in range(2):
            (rig.workspace / "memory").write_bytes(data := os.urandom(1_500_000))
            pointer = (await rig.checkpoint()).pointer
            await rig.writer.send("store", adding)
    newest, older = await list_checkpoints([store], rig.trust)
    assert newest.pointer == pointer
    if not store.permanent:
        assert await thin(store, rig.trust, keep=[newest], drop=[older]) == 1 + len(older.packs)
        assert await list_checkpoints([store], rig.trust) == [newest]
    opened = await open_checkpoint([store], rig.trust, pointer, SECRET)
    await opened.workspace.restore(tmp_path / "restored")
    assert (tmp_path / "restored" / "memory").read_bytes() == data


async def test_a_full_disk_is_named_and_leaves_nothing(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with refused("store_full"):
        await FolderStore(tmp_path).put("a", b"x")
    assert list(tmp_path.iterdir()) == []


async def test_a_disk_without_hard_links_is_a_store_too(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", unsupported)
    store = FolderStore(tmp_path)
    await store.put("a", b"first")
    with refused("blob_exists"):
        await store.put("a", b"second")
    assert await store.get("a") == b"first"


@pytest.mark.parametrize(
    ("kind", "status", "body"),
    [("s3", 507, ""), ("s3", 403, "QuotaExceeded"), ("ipfs", 500, "no space left on device")],
)
async def test_a_full_server_is_named(kind, status, body):
    async def answer(_):
        return web.Response(status=status, text=body)

    async with RawTestServer(answer, host="127.0.0.1") as mock:
        url = str(mock.make_url(""))
        spec = parse_store("s3://corral", endpoint=url) if kind == "s3" else parse_store(url)
        async with open_store(spec, Credentials("secret", "some-key")) as store:
            with refused("store_full"):
                await store.put("a", b"x")


async def test_s3_takes_neither_credentials_nor_addresses_from_its_surroundings(monkeypatch):
    seen = []

    async def answer(request):
        seen.append(request)
        return web.Response(status=404)

    async with RawTestServer(answer, host="127.0.0.1") as mock:
        url = str(mock.make_url(""))
        for name in ("ENDPOINT_URL", "ENDPOINT_URL_S3", "METADATA_ENDPOINT"):
            monkeypatch.setenv(f"AWS_{name}", f"{url}/ambient")
        for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"):
            monkeypatch.setenv(f"AWS_{name}", "ambient")
        spec = parse_store("s3://corral", endpoint=url)
        with refused("store_denied"):
            open_store(spec)
        with refused("blob_missing"):
            await open_store(spec, Credentials("secret", "given")).get("a")
    [request] = seen
    assert request.path == "/corral/a"
    assert "Credential=given/" in request.headers["Authorization"]
    assert "ambient" not in str(request.headers)


@pytest.mark.parametrize(
    ("typed", "spec"),
    [
        (' "~/my backups/" ', StoreSpec("folder", str(Path.home() / "my backups"))),
        ("S3://Bucket//Pre/fix/", StoreSpec("s3", "bucket/Pre/fix")),
        (
            "s3://bucket?endpoint=s3.example&region=EU-1",
            StoreSpec("s3", "bucket", "https://s3.example", "eu-1"),
        ),
        ("HTTP://Localhost:5001/api/v0/", StoreSpec("ipfs", "http://localhost:5001")),
        (" https://Node/API/Storage/v1/", StoreSpec("codex", "https://node/api/storage/v1")),
        (
            "Arweave?upload=http://u&payment=http://p&gateway=http://a,http://b/",
            StoreSpec("arweave", "http://u", "http://p", gateways=("http://a", "http://b")),
        ),
        ("/ip6/::1/tcp/5001\n", StoreSpec("ipfs", "http://[::1]:5001")),
    ],
)
def test_what_people_type(typed, spec):
    assert parse_store(typed) == spec == json.decode(json.encode(spec), type=StoreSpec)


def test_what_is_no_store_is_refused_without_repeating_it():
    for typed in (
        *("", "s3://", "s3://bucket/../up", "ftp://host", "http://", "http://host:port"),
        *("localhost:5001", "s3://key:hunter2@bucket", "http://me:hunter2@host"),
        *("s3://bucket?secret=hunter2", "http://host/?token=hunter2"),
        *("arweave?upload=http://u", "arweave?gateway=", "arweave?key=hunter2"),
    ):
        with refused("bad_store") as caught:
            parse_store(typed)
        assert "hunter2" not in caught.value.message
    assert "hunter2" not in repr(Credentials("hunter2", "hunter2"))


def test_naming_a_store_imports_no_network_library():
    code = "import sys, corral.stores.access; assert not {'obstore', 'aiohttp'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
