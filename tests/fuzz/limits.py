"""The rows of docs/limits.md: the constants behind each, and an input of any size to try it with.

A trial takes a size and gives a call to make. Rows without one need a running daemon or ledger.
"""

import asyncio
import re
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import bson
import zstandard
from aiohttp import web
from msgspec import json, msgpack
from msgspec.structs import replace

from corral import web as outside
from corral.agent import harness_socket
from corral.agent.skills.rate import Rate
from corral.agent.skills.wallet import check_key
from corral.agent.supervisor import crontab
from corral.backup import tree
from corral.channel.waku_allowance import BULK, Allowance
from corral.cli.session import read_text
from corral.hermes import biomes, envelopes, intake, manifests
from corral.keys import vault_file
from corral.ledgers.evm import abi, abi_arguments
from corral.ledgers.xahau import codec, remarks_layout
from corral.model.errors import CorralError
from corral.model.text import parse_reason
from corral.owner import computer
from corral.protocol.local import CRON_FILE, MAX_LINE
from corral.protocol.skills import parse_text
from corral.stores.folder import FolderStore
from fuzz.target import ADDRESS, WORDS, saved, scratch, targets
from fuzz.targets import links, mail, stored, typed
from support.web import serving

ROWS = {}


def row(what, constants, trial=None, *, slow=False):
    """`constants` are in the order of the row's figures, and the first is the one tried."""
    ROWS[what] = SimpleNamespace(figures=list(_values(constants)), trial=trial, slow=slow)


def stated():
    """The page's rows: the limit, and what happens past it."""
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text("utf-8")
    rows = re.findall(r"^\| (\w.*?) \| (\d.*?) \| (.*) \|$", page, re.MULTILINE)
    return {what: rest for what, *rest in rows}


def _values(constants):
    for path in constants.split():
        if path[0].isupper() or path[0] == "_":
            name = path
        else:
            module, _, name = path.rpartition(".")
        package = "corral_resources" if module.startswith("bundle") else "corral"
        name, *indexes = name.split(":")
        value = getattr(import_module(f"{package}.{module}"), name)
        for index in indexes:
            value = value[int(index)]
        yield value


def given(name, make):
    """A trial that hands `make(size)` to a target of the fuzzer."""

    def trial(size):
        data = make(size)
        return partial(targets()[name].run, data.encode() if isinstance(data, str) else data)

    return trial


def calling(function, make=lambda size: "a" * size):
    return lambda size: partial(function, make(size))


def noted(code, took):
    """For a limit that is reported without an error. `code` is what the table then says."""
    if not took:
        raise CorralError(code, code)
    return took


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


def padded(value, size):
    """The JSON of a dict, grown to `size` bytes by one more field."""
    return json.encode(value | {"z": "a" * (size - len(json.encode(value | {"z": ""})))})


def repeated(make):
    """`make()` gives what may be done only so often."""

    def trial(count):
        act = make()
        return lambda: [act() for _ in range(count)]

    return trial


# Typed and imported

row("An amount, as typed", "model.amounts._MAX_TYPED", given("amount", lambda n: "1".zfill(n)))
row("A name", "model.text.MAX_NAME MAX_TYPED", given("name", lambda n: "é" * n))
row("A reason", "model.text.MAX_REASON", calling(parse_reason))
row(
    "Tags",
    "model.tags.MAX_TAGS MAX_TAG_LENGTH model.text.MAX_TYPED",
    given("tags", lambda n: ",".join(map(str, range(n)))),
)
row("Recovery words, as typed", "keys.words._MAX_TEXT", given("words", WORDS.ljust))
row("A passphrase", "keys.vault.MAX_PASSPHRASE")
row(
    "A pairing code, as pasted",
    "channel.pairing.MAX_TEXT",
    given("pairing_code", links.CODE.encode().ljust),
)
row(
    "A route",
    "channel.carrier.MAX_ROUTE",
    given("websocket_route", lambda n: "ws://a/".ljust(n, "a")),
)
row("A relay's servers", "protocol.relays.MAX_SERVERS", given("relay", lambda n: "a:1 " * n))
row(
    "A relay's user, password or token",
    "channel.relays._MAX_SECRET",
    calling(lambda token: typed.relays.parse_login(token=token)),
)
row("A store's address", "stores.spec._MAX_TYPED", given("store", lambda n: "/" * n))
row("A nudge's URL", "model.nudges._MAX_URL", given("nudge_url", lambda n: "ntfy://".ljust(n, "a")))
row("An ENS name", "ledgers.evm.ens_names.MAX_NAME", given("ens_name", lambda n: "a" * n))
row(
    "A cluster node's address",
    "model.clusters.MAX_ENDPOINT",
    given("endpoint", lambda n: ":1".rjust(n, "a")),
)
row(
    "A file of words, keys, variables or a schema",
    "cli.session._MAX_FILE",
    calling(lambda path: read_text(path, "it"), lambda n: saved("text", b"a" * n)),
)
row(
    "A request for a signature",
    "owner.signers.papers.MAX_SIZE",
    given("signing_request", partial(padded, typed.APPROVAL.full)),
)
row(
    "Changes in such a request",
    "keys.typed.MAX_ACTIONS",
    given(
        "signing_request",
        lambda n: json.encode(
            typed.BATCH.full
            | {"message": typed.BATCH.message | {"actions": typed.BATCH.message["actions"] * n}}
        ),
    ),
)
row(
    "An address book's file",
    "owner.payees.files.MAX_FILE",
    given(
        "address_book",
        lambda n: (
            f"name,address,note\na,{ADDRESS}\n".ljust(n % 1000 + 1000)
            + f"{' ' * 999}\n" * (n // 1000 - 1)
        ),
    ),
    slow=True,
)
row(
    "Payees in the book",
    "owner.payees.editing.MAX_ENTRIES",
    given(
        "address_book",
        lambda n: (
            "name,address\n" + "".join(f"p{i},0x{i + 1:040x}\n" for i in range(min(n, 10**6)))
        ),
    ),
    slow=True,
)
row("Payees on an allow-list", "model.changes.MAX_PAYEES")
row("Assets on a network", "model.networks.MAX_ASSETS")
row("Files in a folder to deploy", "owner.deploy.folder.MAX_FILES")
row(
    "The vault's file",
    "keys.vault_file._MAX_SIZE",
    calling(
        lambda path: vault_file.decode(vault_file.read(path)),
        lambda n: saved("vault", vault_file.encode(stored.VAULT).rjust(n)),
    ),
)
row(
    "A device's certificate",
    "keys.device._MAX_CERTIFICATE",
    given("certificate", lambda n: stored.DEVICE.certificate[64:].ljust(n - 64)),
)
row("A device's code; its invitation", "owner.joining._MAX_CODE _MAX_INVITATION")


def _audit_row(size):
    spaced = stored.exported(1)[1].replace(b"{", b"{" + b" " * (size - 400), 1)
    return lambda: noted("does not verify", targets()["audit_json"].run(spaced))


row("A row of an audit export", "owner.audit.exports._LONGEST_ROW", _audit_row)

# Between the app and a daemon


def _message(size):
    pieces = [b"\1" + bytes(min(60000, size - at)) for at in range(0, size, 60000)]
    return partial(links.heard, bytes(4), [*pieces, b"\2"])


row(
    "A frame",
    "channel.carrier.MAX_FRAME",
    given(
        "nats_packets",
        lambda n: links.joined(
            links.nats_wire.OPEN, links.nats_wire.HEADER.pack(1, 1, 1) + bytes(n)
        ),
    ),
)
row("A message", "channel.session.MAX_MESSAGE", _message)
row("A hello", "channel.session.MAX_HELLO", lambda n: partial(links.heard, bytes(4 + n), [b"\2"]))
row("Unread messages", "channel.session._MAX_UNREAD MAX_MESSAGE")
row("Unfinished handshakes at a listener", "channel.lobby.MAX_STRANGERS")
row("A device's commands at once", "agent.owner_session._CALLS_AT_ONCE")
row(
    "Large messages through Logos Messaging",
    "channel.waku_allowance.SPARE PERIOD",
    repeated(lambda: partial(Allowance().admit, BULK + 1)),
)
row(
    "A chat message, from a daemon",
    "protocol.messages.MAX_SAID",
    given(
        "from_daemon",
        lambda n: json.encode(
            links.m.Events([links.m.Event(links.m.Cursor(), links.m.Said("a", 1, False, "a" * n))])
        ),
    ),
)
row("Chat messages kept for an agent", "owner.store.notes.MOST_NOTES")
row("Waiting requests that a daemon reports", "owner.intake._MOST_IN_INBOX")
row("Reported spends that no ledger shows", "owner.intake_allowance.A_DAY")

# A harness and its skills


def _call(size):
    line = padded({"version": 1, "skill": "a"}, size - 1) + b"\n"

    async def call():
        reader, said = asyncio.StreamReader(MAX_LINE), []
        reader.feed_data(line)
        reader.feed_eof()
        writer = SimpleNamespace(write=said.append, drain=partial(asyncio.sleep, 0))
        await harness_socket._converse(reader, writer, lambda *_: asyncio.sleep(0))
        if error := json.decode(said[0]).get("error"):
            raise CorralError(**error)
        return said

    return call


def _schedule(data):
    return noted("bad line", not crontab.parse(CRON_FILE, data)[1])


row("A harness's call", "protocol.local.MAX_LINE", _call)
row("Open calls", "agent.harness_socket._MAX_CONNECTIONS")
row("Spends that wait for you, or for one ledger", "model.spends.MAX_WAITING")
row("A spend's key", "agent.skills.wallet.MAX_KEY", calling(lambda key: check_key(key) or key))
row(
    "An agent's messages, its journal entries, and its posts",
    "agent.skills.rate._LIMITS:0:0 _LIMITS:1:0",
    repeated(lambda: Rate("things").take),
)
row(
    "A chat message; a journal entry",
    "protocol.messages.MAX_SAID protocol.skills.MAX_ENTRY",
    calling(lambda text: parse_text(text, links.m.MAX_SAID)),
)
row("Stored files", "agent.skills.shelf._MOST_FILES")
row("Added skills", "agent.skills.custom._MOST")
row("An added skill's output, on each stream", "agent.skills.worker._MAX_OUTPUT")
row("A skill's result, for the app", "agent.commands.skills._MAX_RESULT")
row(
    "A soul; a harness's command; a variable's value",
    "protocol.computer.MAX_SOUL MAX_COMMAND MAX_VALUE",
    calling(lambda text: computer._check_text("A soul", text, computer.wire.MAX_SOUL) or text),
)
row(
    "A harness's variables",
    "protocol.computer.MAX_VARIABLES",
    calling(
        computer.checked,
        lambda n: computer.HarnessSettings(environment={f"A{i}": "a" for i in range(n)}),
    ),
)
row("A schedule's file", "agent.supervisor.errands._MAX_SCHEDULE")
row(
    "A schedule's line",
    "agent.supervisor.crontab._MAX_LINE",
    calling(_schedule, lambda n: b"@daily ".ljust(n, b"a")),
)
row(
    "Jobs in a schedule",
    "protocol.computer.MAX_JOBS",
    calling(_schedule, lambda n: b"@daily a\n" * n),
)
row("Wakes that wait, from one source", "agent.supervisor.waking._MAX_WAITING")
row("A fetched page; its offers to pay", "agent.x402_wire.MAX_BODY MAX_OFFERS")
row("Redirects of a fetch", "agent.x402_fetcher.MAX_REDIRECTS")
row("Fetches at once", "agent.skills.web.MAX_AT_ONCE")

# Mail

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

# Checkpoints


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

# Ledgers and services


def _reply(size):
    async def fetch():
        async def answer(_request):
            return web.Response(body=bytes(size))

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
row("A ledger node's reply", "ledgers.evm.rpc._MAX_REPLY")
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
