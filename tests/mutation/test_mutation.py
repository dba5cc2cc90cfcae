import re
import subprocess
import sys

from mutation import guards, in_c, trials
from support.xahau import REPOSITORY, compile_hook


def test_every_guard_has_a_killer_or_a_reason():
    killers, excused = guards.killers(), guards.equivalents()
    found = sorted(guard.name for guard in guards.find(REPOSITORY))
    assert found == sorted([*killers, *excused]), "Run tests/mutation/run.py --new --record"
    for killer in set(killers.values()):
        path, name = re.split(r"::|\[", killer)[:2]
        assert f"def {name}(" in (REPOSITORY / path).read_text("utf-8")
        assert not trials.NO_PROOF.search(killer)


def test_each_operand_is_a_guard_and_a_mask_is_none():
    source = "i64 f(int a) { NEED((a | (b > 1)) & !c, NO); x = bits & 1 | 2; }"
    found = {(source[start:end], edit) for start, end, edit, *_ in in_c.sites(source)}
    assert found == {("a | (b > 1)", "true"), ("a", "false"), ("b > 1", "false"), ("!c", "true")}


def test_a_mutant_is_killed_outside_the_checkout():
    source = REPOSITORY / guards.RESOURCES / "hooks" / "registry.c"
    clean = compile_hook(source)
    command = [sys.executable, guards.HERE / "run.py", "registry.c hook: open -> true"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (run.returncode, "1 killed, 0 survived" in run.stdout) == (0, True), run
    assert source.with_suffix(".wasm").read_bytes() == clean
