import pytest

from integration.contracts.rig import (
    COIN,
    CONTRACTS,
    PAYEE,
    compiler,
)

CALLCODE, DELEGATECALL, SELFDESTRUCT = 0xF2, 0xF4, 0xFF


def opcodes(program):
    position = 0
    while position < len(program):
        opcode = program[position]
        yield opcode
        position += 1 + (opcode - 0x5F if 0x60 <= opcode <= 0x7F else 0)


@pytest.mark.parametrize("name", ["factory", "wallet", "side", "play_token", "probe"])
def test_the_compiled_form_matches_the_source(name):
    committed = (CONTRACTS / f"{name}.json").read_text(encoding="utf-8")
    assert compiler()["compiled"](name) == committed, "Run packaging/compile_contracts.py"


@pytest.mark.parametrize("name", ["factory", "wallet", "side"])
def test_deployed_code_cannot_delegate_or_destroy_itself(chain, factory, wallet, name):
    wallet.call_approved(*wallet.call_approval(1, COIN, 0, PAYEE, b""))
    at = {"factory": factory.at, "wallet": wallet.at, "side": wallet.side()}[name]
    deployed = bytes.fromhex(chain.node.call("eth_getCode", at, "latest")[2:])
    assert len(deployed) <= 24_576
    # Data follows the code: a jump table of two-byte entries, then the immutables. Only a jump
    # destination can start code, so what lies between a halt and the next one never runs.
    reachable, running = set(), True
    for opcode in opcodes(deployed):
        running = running or opcode == 0x5B
        if running:
            reachable.add(opcode)
            running = opcode not in {0x00, 0x56, 0xF3, 0xFD, 0xFE}
    assert 0xF1 in reachable  # CALL
    assert not reachable & {CALLCODE, DELEGATECALL, SELFDESTRUCT}
