"""Limits of mail, checkpoints, ledgers and services."""

from functools import partial
from itertools import islice
from types import SimpleNamespace
from uuid import uuid4

import bson
import zstandard
from aiohttp import web
from msgspec import json, msgpack
from msgspec.structs import replace

from corral import web as outside
from corral.backup import sealing, tree
from corral.hermes import biomes, envelopes, intake, manifests
from corral.ledgers.evm import abi, abi_arguments
from corral.ledgers.xahau import codec, remarks_layout
from corral.stores.folder import FolderStore
from fuzz.limits import ROWS, calling, given, nested, noted, padded, repeated, row
from fuzz.target import scratch, targets
from fuzz.targets import mail, stored
from support.web import serving

row(
    "JSON in mail",
    "model.nesting.MAX_NESTING",
    given("biome", lambda n: mail.BIOME.blob.replace(b'{"a":[1.5]}', nested(n - 1).encode())),
)
row(
    "The text of a letter or soul",
    "hermes.envelopes.MAX_TEXT",
    calling(lambda text: envelopes.seal(mail.ANN, mail.BOB.card, text, 1)),
)
row(
    "An envelope",
    "hermes.envelopes.MAX_ENVELOPE",
    calling(envelopes.read, partial(padded, json.decode(mail.LETTER))),
)


def _posts():
    allowance, post = intake.Allowance(intake.PER_MINUTE), SimpleNamespace(time=0)
    return lambda: noted("flood", allowance.take("payer", post))


def _members(count):
    members = [{"ens": f"m{n}.eth", "pubkey": mail.BOB.pubkey} for n in range(count)]
    return json.encode(json.decode(mail.BIOME.blob) | {"members": members})


row("Posts from one payer or sender", "hermes.intake.PER_MINUTE", repeated(_posts))
row("Posts held for later", "hermes.intake._MAX_HELD")
row("A biome's members", "hermes.biomes.MAX_MEMBERS", calling(biomes.read, _members))
row(
    "A biome's goal, or its rules",
    "hermes.biomes.MAX_GOAL",
    given("biome_rules", lambda n: "a" * n),
)
row("Biomes that an agent follows", "agent.skills.mail._MAX_JOINED")
row(
    "Entries in a manifest of history",
    "hermes.manifests.MAX_ENTRIES",
    calling(
        lambda entries: manifests.seal(mail.ANN, bytes(32), entries, 1, direct=False),
        lambda n: [manifests.Entry(1, "a", mail.ROOT)] * n,
    ),
)
row("A chain of such manifests", "hermes.manifests.MAX_DEPTH")
row(
    "A question",
    "hermes.bodies.MAX_TEXT",
    calling(
        lambda text: noted("plain text", mail.bodies.decode(text)),
        lambda n: mail.bodies.encode(mail.bodies.Request("a", "b" * n)),
    ),
)
row("Questions and tasks from one asker", "agent.work.desk._RATES:0:1 _RATES:1:1")
row("Questions and tasks from all askers but you", "agent.work.desk._RATES:0:2 _RATES:1:2")
row(
    "An agent's peers; its offers; agents in one search",
    "protocol.work.MAX_PEERS MAX_OFFERS agent.skills.work.MAX_ASKED",
)
row("A model's reply", "agent.work.endpoint.MAX_REPLY")


def _listing(count):
    entries = (tree.Entry(b"%d" % n, tree.Kind.FILE, 0, 0) for n in range(min(count, 2 * 10**6)))
    return b"".join(
        tree.encode_page(page) for page in iter(lambda: list(islice(entries, 1024)), [])
    )


def _head(packs):
    return msgpack.encode(replace(stored.HEAD, packs=[bytes(32)] * packs))


row(
    "A blob in a store",
    "stores.interface.MAX_BLOB",
    calling(lambda data: FolderStore(scratch("store")).put(uuid4().hex, data), bytes),
)
row(
    "A pack, unpacked",
    "backup.tree.PACK_SIZE",
    given("pack", lambda n: zstandard.compress(bytes(n))),
)
row(
    "Keys that a checkpoint or an invitation is sealed to",
    "backup.sealing.MAX_RECIPIENTS _MAX_HEADER",
    calling(
        lambda keys: sealing.decrypt(sealing.seal(stored.MANIFEST, keys), stored.SECRET),
        lambda n: [stored.RECIPIENT] * n,
    ),
)
row("Packs in a checkpoint", "backup.tree.MAX_PACKS", given("head", _head))
row(
    "Files in a checkpoint",
    "backup.tree.MAX_ENTRIES",
    calling(partial(tree.decode_listing, stated_size=0), _listing),
    slow=True,
)
row(
    "Its files, unpacked; their list; a page of that",
    "backup.tree.MAX_SIZE MAX_LISTING MAX_PAGE",
    calling(
        partial(tree.decode_listing, stated_size=2**62),
        lambda n: tree.encode_page(
            [
                tree.Entry(
                    b"a",
                    tree.Kind.FILE,
                    0,
                    0,
                    n // 10**6 * 10**6,
                    b"",
                    [(0, 0, 10**6)] * (n // 10**6),
                )
            ]
        ),
    ),
)


def _reply(size):
    async def fetch():
        async def answer(request):
            await (reply := web.StreamResponse()).prepare(request)
            for sent in range(0, size, 2**16):
                await reply.write(bytes(min(2**16, size - sent)))
            return reply

        application = web.Application()
        application.router.add_get("/", answer)
        async with serving(application) as url:
            try:
                return await (service := outside.Service("It", url)).send("GET", "/")
            finally:
                await service.close()

    return fetch


def _bson(depth):
    return bson.encode(
        json.decode(nested(depth)) | {"outputs": [], "hash_tree": None, "unl_sig": []}
    )


row("A service's reply", "", _reply)
ROWS["A service's reply"].figures = [outside.Service.send.__kwdefaults__["limit"]]
row("A ledger node's reply", "ledgers.nodes._MAX_REPLY")
row("Pages of a Xahau node's list", "ledgers.xahau.client._MAX_PAGES")
row(
    "Xahau's binary form",
    "ledgers.xahau.codec.MAX_BYTES",
    calling(
        codec.decode,
        lambda n: (
            b"\xf9%b\xf1" % (codec.encode({"Memo": {"MemoData": "00" * 994}}) * ((n - 2) // 999))
        ),
    ),
)
row(
    "Its fields",
    "ledgers.xahau.codec._MAX_FIELDS",
    given("xahau_bytes", lambda n: b"\xf9%b\xf1" % (b"\xea\xe1" * (n - 1))),
)
row(
    "Its nesting",
    "ledgers.xahau.codec._MAX_DEPTH",
    given("xahau_bytes", lambda n: b"\xea" * n + b"\xe1" * n),
)
row(
    "Values in an agent's Remarks",
    "ledgers.xahau.remarks_layout.MAX_VALUES",
    calling(
        lambda values: remarks_layout.arrange({}, values, range(31)),
        lambda n: dict.fromkeys(map(str, range(n)), "a"),
    ),
)
row("An agent's description in a registry", "model.registry.MAX_DESCRIPTOR")
row(
    "A function's signature",
    "ledgers.evm.abi._MAX_SIGNATURE",
    calling(abi.parse_signature, lambda n: f"f({'int,' * (n // 4 - 2)}int)"),
)
row(
    "Its structs, or its arrays",
    "ledgers.evm.abi._MAX_DEPTH",
    calling(abi.parse_signature, lambda n: f"f({'(' * n}int{')' * n})"),
)
row(
    "Values in a call's arguments",
    "ledgers.evm.abi_arguments._MAX_VALUES",
    calling(
        lambda values: abi_arguments.encoded(abi.parse_signature("f(int[])").inputs, values, []),
        lambda n: [["1"] * (n - 1)],
    ),
)
row(
    "A call's data; a contract's answer; an ABI file",
    "model.spends.MAX_CALL_BYTES ledgers.evm.queries.MAX_RESULT owner.calls.MAX_ABI",
)
row("A HotPocket message", "hotpocket.client.MAX_MESSAGE")
row(
    "Its depth",
    "hotpocket.wire.MAX_TREE_DEPTH",
    calling(lambda data: targets()["hotpocket_frame"].run(data) or data, _bson),
)
row(
    "An input to the bundle's contract",
    "bundle.contract.MAX_INPUT",
    calling(lambda data: noted("too_large", targets()["bundle_input"].run(data)), bytes),
)
row("Inputs from one owner in a round", "bundle.contract.MAX_INPUTS")
row("Seats in a cluster; members", "model.clusters.MAX_SEATS MAX_MEMBERS")
row("Watched Kairence agents", "owner.kairence._MAX_WATCHED")
