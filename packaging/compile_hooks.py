"""Compile the Hooks: all, or those named. A test holds each result to its source.

The same bytes come only from the same compiler, Debian's clang-14 and lld-14.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from corral.sandbox.xahau.guard import GuardError, check

HOOKS = Path(__file__).parents[1] / "resources" / "corral_resources" / "hooks"
COMPILE = "clang-14 --target=wasm32 -std=c17 -O2 -ffreestanding -fno-builtin -fno-unroll-loops"
WARNINGS = "-Wall -Wextra -Werror -Wno-unused-parameter"
LINK = "wasm-ld-14 --no-entry --allow-undefined --export=hook --export-if-defined=cbak --strip-all"


def compiled(source: Path) -> bytes:
    """Linked apart, since clang would run a wasm-opt that it found, which moves the guards."""
    with tempfile.TemporaryDirectory() as folder:
        unit, module = Path(folder, "hook.o"), Path(folder, "hook.wasm")
        flags = [*WARNINGS.split(), "-I", HOOKS]
        subprocess.run([*COMPILE.split(), *flags, "-c", source, "-o", unit], check=True)
        subprocess.run([*LINK.split(), unit, "-o", module], check=True)
        return module.read_bytes()


if __name__ == "__main__":
    for source in [HOOKS / f"{name}.c" for name in sys.argv[1:]] or sorted(HOOKS.glob("*.c")):
        try:
            worst = check(code := compiled(source))
        except GuardError as fault:
            sys.exit(f"A node would refuse {source.name}: {fault}.")
        except subprocess.CalledProcessError:
            sys.exit(f"{source.name} does not compile.")
        source.with_suffix(".wasm").write_bytes(code)
        print(f"{source.stem}: {len(code)} bytes, worst case {worst.hook}, callback {worst.cbak}")
