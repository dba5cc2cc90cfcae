"""Running a Hook's compiled code under wasmtime."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import NamedTuple

import wasmtime

from corral.sandbox.xahau import guard
from corral.sandbox.xahau.host import Host
from corral.sandbox.xahau.host_memory import CRASHED, ROLLED_BACK, Exit
from corral.sandbox.xahau.installed import HostError
from corral.sandbox.xahau.view import Unsupported

_MAX_MEMORY = 16 * 2**20
_running: ContextVar[Host] = ContextVar("running")


class Loaded(NamedTuple):
    module: wasmtime.Module
    checked: guard.Checked


class Ending(NamedTuple):
    how: int
    code: int = -1
    words: bytes = b""


def _bridge(name: str, widths: str) -> Callable[..., int]:
    function = getattr(Host, name)

    def call(*given: int) -> int:
        unsigned = (n % 2**32 if w == "i" else n for n, w in zip(given, widths, strict=True))
        try:
            return int(function(_running.get(), *unsigned))
        except HostError as error:
            return int(error.args[0])

    return call


@cache
def _linker() -> wasmtime.Linker:
    linker = wasmtime.Linker(guard.ENGINE)
    kinds = {"i": wasmtime.ValType.i32, "L": wasmtime.ValType.i64}
    for name, (widths, result) in guard.SIGNATURES.items():
        if hasattr(Host, name):
            signature = wasmtime.FuncType([kinds[width]() for width in widths], [kinds[result]()])
            linker.define_func("env", name, signature, _bridge(name, widths))
    return linker


@lru_cache(64)
def load(code: str) -> Loaded:
    """Raises `GuardError` for what a node refuses, and `Unsupported` for what only we do."""
    checked = guard.check(wasm := bytes.fromhex(code))
    if missing := [name for name in checked.imports if not hasattr(Host, name)]:
        raise Unsupported(f"the host function {missing[0]}")
    module = wasmtime.Module(guard.ENGINE, wasm)
    if not any(
        e.name == "memory" and isinstance(e.type, wasmtime.MemoryType) for e in module.exports
    ):
        raise Unsupported("a Hook that does not export its memory")
    return Loaded(module, checked)


def run(host: Host, argument: int) -> Ending:
    """The guards end every loop, so no run is endless."""
    token = _running.set(host)
    try:
        with wasmtime.Store(guard.ENGINE) as store:
            store.set_limits(memory_size=_MAX_MEMORY)
            module = load(host.hook.settings["CreateCode"]).module
            exports = _linker().instantiate(store, module).exports(store)
            memory, entry = exports["memory"], exports["cbak" if host.callback else "hook"]
            assert isinstance(memory, wasmtime.Memory) and isinstance(entry, wasmtime.Func)
            host.memory = memoryview(memory.get_buffer_ptr(store)).cast("B")
            entry(store, argument)
    except Exit as ended:
        return Ending(*ended.args)
    except (wasmtime.Trap, wasmtime.WasmtimeError):
        return Ending(CRASHED)
    finally:
        host.memory.release()
        _running.reset(token)
    return Ending(ROLLED_BACK)
