"""Files and records: the vault, devices, checkpoints, the address book and audit exports."""

import base64
import hashlib
from functools import cache

import pyrage
import zstandard
from msgspec import json, msgpack

from corral.backup import format as heads
from corral.backup import sealing, tree
from corral.keys import device, lineage, vault_file
from corral.owner import fleet_record, joining, roster
from corral.owner.audit import chain, exports, seals
from corral.owner.context import Owner
from corral.owner.payees import files as book
from corral.owner.records import Agent
from corral.protocol.messages import DaemonInfo
from fuzz.target import ACCOUNT, ADDRESS, KEYS, SIGNER, WORDS, saved, scratch, target

SECRET = bytes(32)
RECIPIENT = sealing.recipient_of(SECRET)
DEVICE = device.DeviceKeys.generate(KEYS, "laptop")
VAULT = vault_file.VaultFile(
    1, ADDRESS, False, "passphrase", vault_file.CHEAP_COST, bytes(16), None, "salt", b"device"
)
APPLICANT = joining.Applicant(1, "laptop", bytes(32), ADDRESS, ACCOUNT, RECIPIENT)
TRUST = heads.Trust("a", {1: ADDRESS})
PART = heads.Part([heads.Pack(0, SECRET)], [(0, 0, 9)], 1, 0, [tree.Note("a", "b")])
MANIFEST = heads.Manifest("a", PART, heads.Part())
HEAD = heads.Head("a", 1, 1, 1, 1, 0, 1, 1, [SECRET], sealing.seal(MANIFEST, [RECIPIENT]))
CHECKPOINT = heads.sign(HEAD, SIGNER)
ENTRIES = [
    tree.Entry(b"a", tree.Kind.FOLDER, 0o700, 1),
    tree.Entry(b"a/b", tree.Kind.FILE, 0o600, 1, 5, SECRET, [(0, 0, 5)]),
    tree.Entry(b"c", tree.Kind.LINK, 0o700, 1, 0, b"/etc"),
]


def _sealed(plain):
    return pyrage.encrypt(plain, sealing.parse_recipients([RECIPIENT]))


@target(vault_file.encode(VAULT))
def vault(data):
    vault_file.salvage(data)
    read = vault_file.decode(data)
    assert vault_file.decode(vault_file.encode(read)) == read
    return read


@target(DEVICE.certificate[64:])
def certificate(data):
    return device.read_certificate(KEYS.sign_certificate(data) + data)


@target(APPLICANT.code, text=True)
def device_code(text):
    applicant = joining.Applicant.parse(text)
    assert joining.Applicant.parse(applicant.code) == applicant
    return joining.file_name(applicant)


@target(msgpack.encode(APPLICANT))
def device_code_summed(data):
    return device_code(base64.b32encode(hashlib.sha256(data).digest()[:4] + data).decode())


_AGENT = Agent(
    id="a", name="b", daemon_key="c", route="d", info=DaemonInfo(version="", signer=ADDRESS)
)
_ROSTER = roster.Roster(
    authority=KEYS.authority_public,
    address=ADDRESS,
    xahau_address=ACCOUNT,
    agents=[_AGENT],
    networks={},
    relays={},
    devices={},
    revoked=(),
    nudges={},
    belongings=roster.Belongings(),
)


@target(json.encode(_ROSTER))
def invitation(data):
    return roster.unseal(_sealed(KEYS.sign(roster._PURPOSE.encode() + data) + data), SECRET)


@target(HEAD.sealed)
def sealed_manifest(data):
    assert not roster.unseal(data, SECRET)
    head = heads.Head("a", 1, 1, 1, 1, 0, 1, 1, [SECRET], data)
    return sealing.unseal(heads.Checkpoint(CHECKPOINT.pointer, head, b""), SECRET)


@target(
    msgpack.encode(
        [1, ADDRESS, b"id", "name", SECRET, "route", ADDRESS, "net", [["a", "b", 6]], True]
    )
)
def recorded_agent(data):
    found = fleet_record.Found(ADDRESS, ADDRESS, KEYS.seal(fleet_record.PURPOSE, data))
    return fleet_record.unseal(KEYS, found)


@target(msgpack.encode(lineage.Lineage((lineage.Former(WORDS, 1.0, (b"mark",)),))))
def former_words(data):
    return lineage.unseal(KEYS, KEYS.seal(lineage._PURPOSE, b"\1" + data))


@target(CHECKPOINT.pointer.encode(), CHECKPOINT.name)
def pointer(data):
    if named := heads.pointer_in(data.decode(errors="replace")):
        return named.encode()
    assert heads.Pointer.decode(data).encode() == data
    return data


@target(msgpack.encode(HEAD))
def head(data):
    body = heads._HEAD + data
    checkpoint = heads.verify(body + SIGNER.sign_sha256(body), TRUST)
    assert heads.pointer_in(checkpoint.name) == heads.Pointer.decode(checkpoint.pointer.encode())
    return checkpoint.packs


@target(MANIFEST.encode()[1:])
def manifest(data):
    read = heads.Manifest.decode(b"\1" + data)
    assert heads.Manifest.decode(read.encode()) == read
    return read


@target(zstandard.compress(b"abc" * 99))
def pack(data):
    plain = tree.inflate(heads.decrypt_pack("a", *heads.encrypt_pack("a", 0, data)))
    assert len(plain) <= tree.PACK_SIZE
    return plain


@target(tree.encode_page(ENTRIES)[4:])
def listing(data):
    entries = tree.decode_listing(len(data).to_bytes(4) + data, 99)
    links = [entry.path + b"/" for entry in entries if entry.kind != tree.Kind.FOLDER]
    for entry in entries:
        assert not {b"", b".."} & set(entry.path.split(b"/"))
        assert not entry.path.startswith(tuple(links))
    page = tree.encode_page(entries)
    assert tree.encode_page(tree.decode_listing(page, 99)) == page
    return entries


@cache
def _owner():
    owner = Owner(scratch("home"))
    owner.keys.owner, owner.keys.device = KEYS, DEVICE
    return owner


@target(
    f'\ufeffname,address,destination_tag,tags\r\n"\'=A",{ADDRESS},,"a, b"\r\nB,{ACCOUNT},"1,234",',
    f"Title\nPayee;Wallet address;Note\nA;{ADDRESS};x\n",
)
def address_book(data):
    return book._plan(_owner(), saved("book.csv", data))


def exported(count):
    """An audit log of so many entries and its seal, as CSV and as JSON."""
    rows, last = [], chain.START
    for number in range(1, count + 1):
        entry = chain.Entry(
            number, "t", "limits", "=a", "a", "app", "", "Set", "1", "", '{"a":"b"}'
        )
        rows.append(entry.after(last))
        last = rows[-1].hash
    rows.append(seals.sign(DEVICE, count, last, "t").as_entry())
    return exports._csv([chain.Entry._fields, *rows]), b"[%b]" % b",".join(map(exports._json, rows))


def _verified(path):
    verdict = exports.verify(path)
    assert verdict.summary.encode()
    return None if verdict.fault else verdict


@target(exported(1)[0])
def audit_csv(data):
    return _verified(saved("audit.csv", data))


@target(exported(1)[1])
def audit_json(data):
    return _verified(saved("audit.json", data))
