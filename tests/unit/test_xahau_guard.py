import re
import subprocess
import sys

import pytest
from wasmtime import wat2wasm

from corral.ledgers.xahau.fields import FIELDS, TRANSACTION_TYPES
from corral.sandbox.xahau import guard, runtime
from support.xahau import REPOSITORY, compile_hook

HOOKS = REPOSITORY / "resources" / "corral_resources" / "hooks"


def module(body, more=""):
    return bytes(
        wat2wasm(f"""(module (import "env" "_g" (func (param i32 i32) (result i32))) {more}
        (func (export "hook") (param i32) (result i64) {body} i64.const 0)
        (memory (export "memory") 1))""")
    )


def loop(bound, body=""):
    return f"loop i32.const 1 i32.const {bound} call 0 drop {body} end"


def test_each_committed_hook_is_its_source_and_obeys_the_rules():
    sources = sorted(HOOKS.glob("*.c"))
    assert [path.with_suffix(".wasm") for path in sources] == sorted(HOOKS.glob("*.wasm"))
    for source in sources:
        code = source.with_suffix(".wasm").read_bytes()
        assert runtime.load(code.hex()).checked.hook
        assert code == compile_hook(source), f"run packaging/compile_hooks.py {source.stem}"


def test_the_header_agrees_with_the_table_and_the_host(tmp_path):
    header = (HOOKS / "hook.h").read_text()
    for name, kind, nth in re.findall(r"sf(\w+) = (\d+) << 16 \| (\d+)", header):
        assert FIELDS[name].code == int(kind) << 16 | int(nth)
    for name, number in re.findall(r"\btt(\w+) = (\d+)", header):
        assert TRANSACTION_TYPES[name] == int(number)
    declared = re.findall(r"^(?:i32|i64|xfl) (\w+)\(([^)]*)\)", header, re.MULTILINE)
    calls = [
        f"{name}({'' if given == 'void' else ','.join('0' for _ in given.split(','))});"
        for name, given in declared
    ]
    source = tmp_path / "all.c"
    source.write_text(f'#include "hook.h"\ni64 hook(u32 a) {{ {"".join(calls)} return 0; }}')
    assert len(runtime.load(compile_hook(source).hex()).checked.imports) == len(declared) > 40


def test_a_bound_counts_every_round_of_an_execution():
    assert guard.check(module(loop(10))).hook == 3 + 10 * 2
    assert guard.check(module(loop(10, loop(30)))).hook == 3 + 10 * 3 + 30 * 2
    assert guard.check(module("block " * 16 + "end " * 16)).hook == 34


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        (module("loop nop end"), "does not open with a guard"),
        (module(loop(0)), "does not open with a guard"),
        (module(loop(40_000)), "may run 80003"),
        (module("block " * 17 + "end " * 17), "nest deeper"),
        (module("i32.const 1 memory.grow drop"), "0x40"),
        (module("i32.const 0 call 1 drop"), "function of its own"),
        (module("", '(import "env" "fd_write" (func))'), "fd_write"),
        (module("", '(import "env" "accept" (func))'), "wrong type"),
        (module(loop(1)) + b"\0\2\1x", "custom"),
        (module(loop(1))[:-3], "not valid"),
        (bytes(70_000), "bytes long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_a_node_refuses(code, fault):
    with pytest.raises(guard.GuardError, match=fault):
        guard.check(code)


def test_reading_the_ledger_does_not_load_xrpl():
    script = "import sys, corral.ledgers.xahau.client; sys.exit('xrpl' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
