"""What people type, paste and save."""

import json
from functools import partial

from corral.agent.supervisor import crontab
from corral.channel import relays, ssh, websocket
from corral.channel.ssh_client import SshTarget
from corral.keys.typed import Typed
from corral.keys.words import parse_words
from corral.ledgers.evm import ens_names
from corral.ledgers.xahau import addresses as xahau
from corral.model import addresses, clusters, nudges, sizes, spreadsheets, tags
from corral.model import text as texts
from corral.model.amounts import Asset
from corral.model.brakes import Rule
from corral.model.limits import Limit
from corral.owner import computer, networks
from corral.owner.leases.runway import parse_days
from corral.owner.mail.biomes import parse_rules
from corral.owner.signers import papers
from corral.protocol.local import CRON_FILE, WAKE_FILE
from corral.protocol.relays import Login
from corral.stores.spec import parse_store
from fuzz.target import ACCOUNT, ADDRESS, WORDS, add, saved, target

USDC = Asset(ADDRESS, "USDC", 6)
X_ADDRESS = xahau.x_address(xahau.Payee(ACCOUNT, 7), testnet=False)
APPROVAL = Typed.of("Approval", 1, ADDRESS, bytes(32), ADDRESS, 5, ADDRESS, 9, 0)
BATCH = Typed.of("Batch", 1, ADDRESS, [(1, ADDRESS, ADDRESS, 1, 2, 3)], 0, 9, 0)
PAPERS = [papers.Paper(APPROVAL), papers.Paper(BATCH, ADDRESS.lower(), (bytes(65),))]
_STORES = (
    "s3://bucket/a?endpoint=http://127.0.0.1:9&region=eu-1",
    "/ip6/::1/tcp/5001/http",
    "http://127.0.0.1:1/api/storage/v1",
    "arweave?upload=http://[::1]&payment=http://[::1]&gateway=http://[::1]",
    "~/folder",
)

# The parser, what writes its value back as text if anything does, and seeds.
TABLE = {
    "amount": (USDC.parse, USDC.show, USDC.show(1234567890120), "1.234,5", "12,34,567.8"),
    "limit": (lambda text: Limit.parse(USDC, "1", "2", text).span, None, "3 days"),
    "duration": (texts.parse_duration, None, texts.format_duration(5400), "2w"),
    "days": (parse_days, str, "30 days"),
    "size": (sizes.parse_size, None, sizes.format_size(1.5e9), "2GiB"),
    "brake": (Rule.parse, None, str(Rule(20, 600)), "5/hour", "off"),
    "name": (texts.parse_name, str, "  Sco\u0301ut  two"),
    "tags": (tags.parse_tags, ", ".join, "#Prod; eu|Straße"),
    "words": (parse_words, str, WORDS, "24 art 1 " + "aban " * 23),
    "evm_address": (addresses.parse_address, str, ADDRESS, f"ethereum:{ADDRESS.lower()}"),
    "lez_address": (addresses.parse_lez_address, str, f"npk {'a' * 64} vpk 02{'b' * 64}"),
    "xahau_address": (
        partial(xahau.parse_payee, testnet=False),
        partial(xahau.x_address, testnet=False),
        *(ACCOUNT, X_ADDRESS),
    ),
    "destination_tag": (xahau.parse_tag, str, "4294967295"),
    # Other names load 90 MiB of a library's tables.
    "ens_name": (
        lambda text: ens_names.normalise(ascii(text)[1:-1].replace("'", "")),
        str,
        "A.eth",
    ),
    "endpoint": (clusters.clean_endpoint, str, "wss://node.example:8081/", "[::1]:1"),
    "node_key": (clusters.parse_node_key, str, "ed" + "a" * 64),
    "node": (networks.parse_node, str, "https://user@[::1]:8545/key?a#b"),
    "nudge_url": (nudges.parse_url, str, "ntfys://[::1]/topic?priority=high&tags=a"),
    "store": (parse_store, None, *_STORES),
    "relay": (
        lambda text: relays.parse_relay([text], Login()),
        None,
        *("nats://127.0.0.1:4222, tls://[::1]", "http://127.0.0.1:8645"),
    ),
    "relay_login": (lambda text: relays.parse_login(creds=text), None, f"eyJa.b.c SU{'A' * 56}"),
    "relay_route": (relays.split_route, None, f"nats://a:1,[::1]:2/{'0' * 32}"),
    "websocket_route": (websocket.split_route, None, "wss://[::1]:7420/a", "ws://a.example"),
    "ssh_route": (ssh.split_route, None, SshTarget("::1", "me", 22).route("/a b/owner.sock")),
    "ssh_host": (SshTarget.parse, str, "me@[::1]:22", "alias"),
    "variables": (computer.parse_variables, None, "export A='b' # c\nD=\"e\"\nF=g h"),
    "biome_rules": (parse_rules, None, '{"quorum": [2]}', "Be kind."),
}


def _there_and_back(parse, write, text):
    value = parse(text)
    if write:
        try:
            assert parse(write(value)) == value
        except Exception as error:
            raise AssertionError("it does not read what it wrote") from error
    return value


for name, (parse, write, *seeds) in TABLE.items():
    add(name, partial(_there_and_back, parse, write), *seeds, text=True)


@target("=1;\t\"+'\r\n @", text=True)
def spreadsheet_cell(text):
    cell = spreadsheets.to_cell(text)
    assert spreadsheets.from_cell(cell) == text
    assert not cell.lstrip(' "').startswith(tuple("=+-@"))
    return cell


@target(
    "A='b'\n*/5 1-3 L jan,feb 5#2 always hi\r\n@daily changed ls", "0 0 29 2 * ls".encode("utf-16")
)
def schedule(data):
    entries = crontab.parse(CRON_FILE, data)[0] + crontab.parse(WAKE_FILE, data)[0]
    return [(entry.key, entry.next_after(1.8e9)) for entry in entries[:3]] or None


@target(PAPERS[0].code, *(json.dumps(paper.content) for paper in PAPERS))
def signing_request(data):
    paper = papers.read(str(saved("request", data)))
    assert papers.read(paper.code) == paper
    return paper.typed.actions


@target(f'{{"signature": "0x{"a" * 128}01"}}')
def signature(data):
    return papers.read_signature(str(saved("signature", data)))
