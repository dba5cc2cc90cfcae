"""What ledgers hold and nodes say: Xahau's forms, Hook state, Evernode, ABI data and LEZ."""

import base64
from decimal import Decimal

from msgspec import json
from nacl.signing import SigningKey

from corral.hosts.evernode import governor, messages, sealing, tokens
from corral.ledgers.evm import abi, abi_arguments
from corral.ledgers.evm.calls_reading import read_call
from corral.ledgers.lez import program
from corral.ledgers.xahau import cluster_state, codec, outcomes, registry, remarks_format, xfl
from corral.ledgers.xahau import remarks_layout as layouts
from corral.ledgers.xahau import treasury_codec as treasury
from corral.ledgers.xahau.addresses import account_id
from corral.model import clusters
from corral.model.amounts import Asset
from corral.model.networks import PRESETS
from corral.model.spends import MAX_CALL_BYTES, Payment
from fuzz.target import ACCOUNT, ADDRESS, joined, scratch, split, target

HASH = "AB" * 32
EVR = Asset(f"EVR.{ACCOUNT}", "EVR", 8)
TX = messages.extending(HASH, ACCOUNT, EVR, 15) | {
    "Account": ACCOUNT,
    "Fee": "12",
    "Memos": [{"Memo": {"MemoData": "AB"}}],
    "Paths": [[{"account": ACCOUNT}, {"currency": "USD", "issuer": ACCOUNT}]],
    "URITokenIDs": [HASH],
    "OwnerNode": "1f",
}
CIPHER = remarks_format.Cipher(bytes(32), HASH)
READER = SigningKey(bytes(32))


def json_target(*values, **options):
    """For a parser that is handed a node's JSON once it is decoded."""

    def register(parse):
        def decoding(data):
            try:
                value = json.decode(data, type=dict)
            except (ValueError, RecursionError):
                return None
            return parse(value)

        decoding.__name__ = parse.__name__
        return target(*map(json.encode, values), **options)(decoding)

    return register


@target(codec.encode(TX))
def xahau_bytes(data):
    fields = codec.decode(data)
    assert [field.name for field, _, _ in codec.spans(data)] == list(fields)
    return fields


@json_target(TX)
def xahau_fields(fields):
    data = codec.encode(fields)
    try:
        assert codec.encode(codec.decode(data)) == data
    except Exception as error:
        raise AssertionError("it does not read what it wrote") from error
    return data


@target(xfl.to_xfl(Decimal("-1.5")).to_bytes(8))
def xahau_float(data):
    value = xfl.from_xfl(bits := int.from_bytes(data[:9]))
    assert xfl.to_xfl(value) == xfl.to_xfl(Decimal(xfl.value_text(value))) == bits
    return value


_RUN = {"HookAccount": ACCOUNT, "HookHash": HASH, "HookResult": 3, "HookReturnCode": "1"}
_META = {
    "TransactionResult": "tesSUCCESS",
    "AffectedNodes": [{"CreatedNode": {"LedgerIndex": HASH}}],
    "HookExecutions": [{"HookExecution": _RUN | {"HookReturnString": "4100"}}],
    "HookEmissions": [{"HookEmission": {"EmittedTxnID": HASH}}],
    "DeliveredAmount": TX["Amount"],
}


@json_target(TX | {"hash": HASH, "ledger_index": 1, "date": 1, "validated": True, "meta": _META})
def xahau_outcome(answer):
    if not (outcome := outcomes.validated(answer)):
        return None
    runs = [(run.code, run.words) for run in outcome.executions]
    return runs, treasury.refusal(outcome, ACCOUNT), messages.Message.of(outcome).value(EVR)


_VALUES = {"a": "é" * 150, "b": "c"}
_WRITTEN = CIPHER.writing({}, remarks_format.State(), pulse=1, pointer=b"p", changes=_VALUES)


@json_target(_WRITTEN)
def remarks(entry):
    found = remarks_format.remarks_of(entry)
    remarks_format.pulse_of(found)
    CIPHER.clearing(found)
    return CIPHER.open(found).shown()


@target(
    joined(*layouts.pack(layouts.arrange({}, _VALUES, range(2))).values()),
    refusals=(ValueError, LookupError),
)
def remarks_slots(data):
    layout = layouts.unpack(dict(enumerate(slot[: layouts.ROOM] for slot in split(data)[:31])))
    values = layouts.values_of(layout) | {"new": "value"}
    try:
        edited = layouts.pack(layouts.arrange(layout, values, range(layouts.SLOTS)))
        assert layouts.values_of(layouts.unpack(edited)) == values
    except (ValueError, LookupError) as error:
        raise AssertionError("what was read cannot be edited") from error
    return values


_TERMS = clusters.Terms(kind=clusters.Kind.COMMISSION, seats=3, moment_ledgers=9, rate=1, moments=5)
_STATUS = cluster_state._STATUS.pack(2, 0, 0, 1, 0, 3, 1, 0, 0, 0, 0, 0, bytes(32))
_MEMBER = bytes(20) + cluster_state.pack_application(ACCOUNT, "ed" + "0" * 64, "a:1")


@target(
    joined(
        cluster_state.pack_terms(_TERMS, ACCOUNT) + _STATUS,
        *[_MEMBER.ljust(cluster_state._MEMBER.size, b"\1")] * 2,
    )
)
def cluster_hook_state(data):
    keys = cluster_state.CLUSTER_KEY, *map(cluster_state.member_key, range(2))
    reading = cluster_state.unpack(ACCOUNT, 20, 1, dict(zip(keys, split(data, 3), strict=True)))
    return reading.concern, clusters.alerts_between(None, reading, "a", 0)


_CONFIG = treasury.Config(1, 0, ACCOUNT, ACCOUNT, ACCOUNT, bytes(33), bytes(32))


@target(joined(_CONFIG.pack(), b"\1" * 216, bytes(69), treasury.payee_key(ACCOUNT, 0)))
def treasury_hook_state(data):
    config, meter, use, payee = split(data, 4)
    read = treasury.Config.read(config)
    assert treasury.Config.read(read.pack()) == read
    limit = treasury.read_meter(meter, 1).limit
    return limit.describe(EVR), treasury.Use.read(use), treasury.read_payee(payee)


_TOKEN = bytes.fromhex(registry.token_id(ACCOUNT))


@target(registry._ENTRY.pack(1, bytes(20), 1, 1, _TOKEN, 1, bytes(20)) + b"about")
def registry_hook_state(data):
    return registry._entry(account_id(ACCOUNT).rjust(32, b"\0"), data)


_PRICE = xfl.to_xfl(Decimal("0.3"))


@target(joined(b"A" * 135 + _PRICE.to_bytes(8, "little"), bytes(124)))
def evernode_host(data):
    return governor.read_host(ACCOUNT, *split(data, 2))


def _offered(uri):
    entry = {"index": HASH, "Issuer": ACCOUNT, "Owner": ACCOUNT, "Flags": 1, "Amount": TX["Amount"]}
    return entry | {"URI": base64.b64encode(uri).hex()}


_URI = b"evrleaseLTV\0\1" + bytes(18) + _PRICE.to_bytes(8)


@json_target(_offered(_URI))
def evernode_offer(entry):
    if not (token := tokens.read_token(entry)):
        return None
    return (
        token.sells_for(EVR),
        tokens.rent(token.price, 24),
        tokens.moments_for(token.price, 10**8),
    )


@target(_URI)
def evernode_price(data):
    return evernode_offer(json.encode(_offered(data)))


_CREATED = messages.Created("a", "b.example", "ed" + "0" * 64, "c", 1, 2, 3)


@target(json.encode({"content": _CREATED}), refusals=(ValueError,))
def evernode_reply(data):
    memo = base64.b64encode(b"\1" + sealing.seal(b"\xed" + bytes(READER.verify_key), data))
    return messages.Message("", "", "", "", memo, [], None).created(READER)


_SIGNATURE = "f((address to, bytes data)[] calls, string, uint[2] sums, bool) returns (int8)"
_INPUTS = abi.parse_signature(_SIGNATURE).inputs
_ARGUMENTS = [[{"to": ADDRESS, "data": "0x01"}], "é", ["1.5e3", "2 gwei"], True]
_DATA = abi_arguments.encoded(_INPUTS, _ARGUMENTS, [])


@target(_SIGNATURE, "g(uint8[3][])", text=True)
def abi_signature(text):
    read = abi.parse_signature(text)
    assert abi.parse_signature(read.written(named=True)).inputs == read.inputs
    abi.unpack(read.inputs, (32).to_bytes(32) * 40)
    return read.selector


_PARAMETER = {"type": "tuple[]", "name": "a", "components": [{"type": "uint8"}]}


@target(json.encode({"abi": [{"name": "f", "inputs": [_PARAMETER]}, _SIGNATURE]}))
def abi_file(data):
    return abi.parse_abi(data)


@target(json.encode(_ARGUMENTS), text=True)
def abi_typed(text):
    data = abi_arguments.encoded(_INPUTS, text, [])
    assert abi.unpack(_INPUTS, data) is not None
    return data


@target(bytes(4) + _DATA, bytes.fromhex("095ea7b3") + bytes(31) + b"\1" * 33)
def abi_call(data):
    call = "0x" + data[:MAX_CALL_BYTES].hex()
    payment = Payment(id="0" * 64, network="", asset=ADDRESS, amount=1, to=ADDRESS, call=call)
    return read_call(payment, PRESETS[0], ADDRESS, {"00000000": _SIGNATURE}, {})


@target(
    '/0 Private/a\n  Account owned by authenticated transfer program\n  {"balance":5,"nonce":1}\n'
    f"Transaction hash is {'a' * 64}\n"
)
async def lez_output(data):
    said = data.decode(errors="replace")

    class Wallet(program.WalletProgram):
        async def _run(self, *_arguments, **_options):
            return program.Ran(True, said)

    assert not (program.Ran(False, said).unsent and program.Ran(False, said).tx)
    purses = await Wallet(PRESETS[0], scratch("lez")).purses()
    assert all(purse.balance >= 0 for purse in purses.values())
    return purses
