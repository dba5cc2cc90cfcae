"""LEZ's `wallet` program. Secrets reach it on standard input, never as arguments.

Each run rewrites `storage.json` in place, so only one may be alive at a time. A run holds a lock
that outlives the daemon, and writes to a file, so the next daemon can wait for it and read it.
"""

import asyncio
import json
import os
import re
import shutil
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from msgspec import Struct

from corral.keys.files import write_private
from corral.model.errors import CorralError
from corral.model.networks import Network

PROGRAM_VARIABLE = "CORRAL_LEZ_WALLET"
_RUN_SECONDS = 3 * 3600  # for a proof on a slow machine, or a first reading of every block
_QUICK_SECONDS = 120
_TAIL = 4 << 20
_PASSWORD = "\n"  # it asks for one, and encrypts nothing with it
_KEY_PATH = "/0"
_LISTED = re.compile(
    rf"^{_KEY_PATH} Private/(\w+).*\n  Account owned by authenticated transfer program\n  (.*)$",
    re.MULTILINE,
)
_HASH = re.compile(r"^Transaction hash is ([0-9a-f]{64})$", re.MULTILINE)
_DAMAGED = "Failed to read persistent storage"
_NO_SEQUENCER = "Error: Failed to get data from sequencer"
# How it ends when it has got no further than the proof.
_REFUSED = re.compile(r"Error: Can not pay for operation|called `Result::unwrap\(\)` on an `Err`")


class Purse(Struct, frozen=True):
    """One shielded account. Every payment to the treasury's keys arrives as a new one."""

    balance: int
    nonce: str  # changes with each use, and only the holder of the keys can use it


class Ran(NamedTuple):
    ok: bool
    output: str

    @property
    def tx(self) -> str | None:
        return found[1] if (found := _HASH.search(self.output)) else None

    @property
    def refused(self) -> bool:
        return not self.tx and bool(_REFUSED.search(self.output))

    @property
    def unsent(self) -> bool:
        """Whether it is certain that no transaction left."""
        return self.refused or (not self.tx and _NO_SEQUENCER in self.output)


def _never() -> bool:
    return False


class WalletProgram:
    def __init__(self, network: Network, folder: Path) -> None:
        self._network = network
        self._folder = folder
        self._phrase = folder / "phrase"
        self._storage = folder / "storage.json"
        self._address = folder / "address"  # there once `storage.json` holds the phrase's keys
        self._output = folder / "output"
        self._running = folder / "running"  # locked, and holds the process id

    @property
    def has_phrase(self) -> bool:
        return self._phrase.exists()

    def keep_phrase(self, phrase: str) -> None:
        if not self.has_phrase:
            write_private(self._phrase, phrase.encode())
        elif self._phrase.read_text() != phrase:
            raise CorralError("wallet_differs", "This daemon has another shielded account.")

    @property
    def last_tx(self) -> str | None:
        """Of the run that is alive, or was the last."""
        return Ran(False, self._said()).tx

    def _said(self) -> str:
        with suppress(FileNotFoundError), self._output.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
            return file.read().decode(errors="replace")
        return ""

    def _lock(self) -> IO[str] | None:
        import fcntl

        file = self._running.open("a+")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return None
        return file

    def _kill(self) -> None:
        """Only while the lock is held, so the id is still that of our own run's group."""
        with suppress(ProcessLookupError, ValueError):
            os.killpg(int(self._running.read_text()), signal.SIGKILL)

    async def wait(self, stop: Callable[[], bool] = _never, seconds: float = _RUN_SECONDS) -> None:
        """Until no run is alive. One is ended if `stop` says so, or if this is cancelled."""
        clock, pause = asyncio.get_running_loop().time, 0.005
        give_up = clock() + seconds
        try:
            while not (lock := self._lock()):
                if stop() or clock() > give_up:
                    self._kill()
                await asyncio.sleep(
                    pause := min(1.5 * pause, self._network.block_seconds / 8, 0.25)
                )
        except asyncio.CancelledError:
            self._kill()
            raise
        lock.close()

    async def _run(
        self,
        *arguments: str,
        typed: str = "",
        stop: Callable[[], bool] = _never,
        seconds: float = _RUN_SECONDS,
    ) -> Ran:
        program = shutil.which(os.environ.get(PROGRAM_VARIABLE, "wallet"))
        if not program:
            raise CorralError("lez_no_program", "LEZ's `wallet` program is not on this machine.")
        while not (lock := self._lock()):
            await self.wait()
        with lock, self._output.open("wb") as output:
            lock.truncate(0)
            process = await asyncio.create_subprocess_exec(
                *(program, *arguments),
                env=os.environ | {"NSSA_WALLET_HOME_DIR": str(self._folder)},
                stdin=asyncio.subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
            lock.write(str(process.pid))
        assert process.stdin
        process.stdin.write(typed.encode())
        process.stdin.close()
        try:
            await self.wait(stop, seconds)
        finally:
            await process.wait()
        return Ran(process.returncode == 0, self._said())

    async def _ask(self, *arguments: str, typed: str = "", seconds: float = _QUICK_SECONDS) -> str:
        ran = await self._run(*arguments, typed=typed, seconds=seconds)
        if ran.ok:
            return ran.output
        if _DAMAGED in ran.output:  # a run was ended as it wrote; the phrase gives it all back
            self._address.unlink(missing_ok=True)
        if "different from remote" in ran.output:
            raise CorralError("lez_other_version", "`wallet` is not of the sequencer's version.")
        raise CorralError(
            "lez_failed",
            f"LEZ's `wallet {arguments[0]}` failed. The sequencer may be out of reach. Its output "
            f"is in {self._output}.",
        )

    def configure(self) -> None:
        settings = {
            "sequencer_addr": self._network.nodes[0],
            "seq_poll_timeout": f"{round(self._network.block_seconds * 1000)}ms",
            "seq_tx_poll_max_blocks": 15,
            "seq_poll_max_retries": 5,
            "seq_block_poll_max_amount": 100,
            "initial_accounts": [],
        }
        write_private(self._folder / "wallet_config.json", json.dumps(settings).encode())

    async def address(self) -> str:
        """The first time, the program takes the phrase in and reads every block."""
        if self._address.exists() and self._storage.exists():
            return self._address.read_text()
        await self.wait()
        self._address.unlink(missing_ok=True)
        self._storage.unlink(missing_ok=True)
        # Without storage it first makes a wallet of its own, and asks a password for that.
        typed = f"{_PASSWORD}{self._phrase.read_text()}\n{_PASSWORD}"
        await self._ask("restore-keys", "--depth", "2", typed=typed, seconds=_RUN_SECONDS)
        if used := re.search(
            rf"^{_KEY_PATH} (Private/\w+)", await self._ask("account", "list"), re.M
        ):
            said = await self._ask("account", "get", "--keys", "--account-id", used[1])
        else:  # it drops the keys that have never been paid
            said = await self._ask("account", "new", "private-accounts-key", "--cci", "/")
        keys = re.search(r"npk ([0-9a-f]{64})\n(?:With )?vpk ([0-9a-f]{66})$", said, re.MULTILINE)
        if not keys or not (used or f"at path {_KEY_PATH}\n" in said):
            raise _unknown_output()
        address = f"lez:{keys[1]}:{keys[2]}"
        write_private(self._address, address.encode())
        return address

    async def purses(self) -> dict[str, Purse]:
        """By account id, as of the sequencer's last block."""
        await self._ask("account", "sync-private", seconds=_RUN_SECONDS)
        listed = _LISTED.findall(await self._ask("account", "list", "--long"))
        try:
            accounts = {name: json.loads(body) for name, body in listed}
            return {name: _purse(account) for name, account in accounts.items()}
        except (ValueError, KeyError, TypeError, RecursionError):
            raise _unknown_output() from None

    async def can_receive(self, to: str) -> bool:
        """Only its holder can open a public account, so one that is not open cannot be paid."""
        if not to.startswith("Public/"):
            return True
        ran = await self._run("account", "get", "--account-id", to, seconds=_QUICK_SECONDS)
        return "Account is Uninitialized" not in ran.output and not re.search(
            "Error: invalid (base58|length)", ran.output
        )

    async def check(self) -> None:
        await self._ask("check-health")

    async def send(self, purse: str, to: str, amount: int, stop: Callable[[], bool]) -> Ran:
        """Prove, send and wait for a block. It spends the purse as `purses` last saw it."""
        payee = ["--to", to]
        if to.startswith("lez:"):
            _, npk, vpk = to.split(":")
            payee = ["--to-npk", npk, "--to-vpk", vpk]
        source = "--from", f"Private/{purse}"
        return await self._run(
            "auth-transfer", "send", *source, *payee, "--amount", str(amount), stop=stop
        )


def _purse(account: Any) -> Purse:
    if not (balance := str(account["balance"])).isdecimal():
        raise ValueError("not a balance")
    return Purse(int(balance), str(account["nonce"]))


def _unknown_output() -> CorralError:
    return CorralError("lez_other_version", "`wallet` answers in a form that Corral does not know.")
