"""Inputs that once broke a parser: by an exception of another kind, or by taking far too long."""

from msgspec import msgpack

from corral.model.life import Rhythm
from fuzz.target import ADDRESS, targets

DEEP = b"\x91" * 30000 + b"\0"
MARKS = "a" + "\u0301\u0316" * 30000  # that normalising has to sort
_RECORD = msgpack.encode([1, "", b"", "", b"", "", "", "", [], False, Rhythm(), None, None, []])[1:]


def changed(name, old, new, seed=0):
    data = targets()[name].seeds[seed]
    assert old in data
    return name, data.replace(old, new, 1)


def _tuples(depth):
    inner = _tuples(depth - 1) if depth else ""
    return f'{{"type": "{"tuple" * 12}", "components": [{inner}]}}'


def findings():
    return [
        ("a2a_card_header", b"[" * 3000),
        ("abi_file", f'[{{"name": "f", "inputs": [{_tuples(7)}]}}]'.encode()),
        changed("abi_typed", "é".encode(), b"\xff"),
        ("address_book", f"name,address\n{MARKS},{ADDRESS}".encode()),
        ("address_book", f"name,address,tags\na,{ADDRESS},{MARKS}".encode()),
        changed("audit_csv", b"Set", b'"' + b"\n" * 60000 + b'"'),
        ("former_words", b"\x93\x90\xc2" + DEEP),
        changed("lez_output", b":5", b":Infinity"),
        changed("lez_output", b":5", b":-5"),
        changed("lez_output", b":5", b":" + b"[" * 3000),
        ("listing", b"\x91\x98\xc4\1a\0\0\0\0\xc4\0\x90" + DEEP),
        ("recorded_agent", b"\xdc\0\x0f" + _RECORD + DEEP),
        ("node", f"https://{MARKS}".encode()),
        ("relay_login", b"eyJ-" * 16000),
        changed("remarks", b'"RemarkValue":"', b'"RemarkValue":"' + b"00" * 2**16),
        ("schedule", b"\r" * 64000),
        changed("sealed_manifest", b"-> ", b"-> a\n\n" * 2600 + b"-> "),
        ("spreadsheet_cell", b"\n" * 60000),
        ("tags", "ß\u0301".encode()),
        ("variables", b"A=a" + b" " * 60000 + b"b"),
        changed("x402_demand", b"USDC", b"\\ud800"),
        changed("x402_demand", b'"url":"a"', b'"url":"\\ud800"', seed=1),
        changed("x402_demand", b":60", b":" + b"9" * 30),
        changed("xahau_fields", b'"account":"', b'"account":"' + b"a" * 60000),
        changed("xahau_fields", b'"Paths":[[', b'"Paths":[[],['),
    ]
