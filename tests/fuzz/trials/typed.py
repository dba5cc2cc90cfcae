"""Limits of what is typed and imported."""

from functools import partial

from msgspec import json

from corral.cli.session import read_text
from corral.keys import vault_file
from corral.model.text import parse_reason
from fuzz.limits import calling, given, noted, padded, row
from fuzz.target import ADDRESS, WORDS, saved, targets
from fuzz.targets import links, stored, typed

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
row(
    "A ledger node's address",
    "owner.networks._MAX_NODE",
    given("node", lambda n: "http://".ljust(n, "a")),
)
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
