"""A real EVM node on loopback, for as long as a test needs it."""

import json
import os
import shutil
import subprocess
import threading
import time
from collections import deque
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"
HOST = "127.0.0.1"
START_SECONDS = 30


class AnvilError(Exception):
    """The node's refusal. For a revert, `data` is the hex that the contract returned."""

    def __init__(self, error):
        super().__init__(error["message"])
        self.data = error.get("data")


class Anvil:
    def __init__(self, port):
        self.port = port
        self.url = f"http://{HOST}:{port}"

    def _await_empty_pool(self):
        """Anvil gives a receipt before it drops the transaction from its pool. One that is still
        there when the chain goes back is mined again, along with the next."""
        deadline = time.monotonic() + START_SECONDS
        while self.call("txpool_status")["pending"] != "0x0":
            assert time.monotonic() < deadline, "A transaction is waiting to be mined."

    def call(self, method, *params):
        if method == "evm_revert":
            self._await_empty_pool()
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        with closing(HTTPConnection(HOST, self.port, timeout=60)) as connection:
            connection.request("POST", "/", request.encode(), {"Content-Type": "application/json"})
            answer = json.load(connection.getresponse())
        if "error" in answer:
            raise AnvilError(answer["error"])
        return answer["result"]


def _program():
    found = shutil.which("anvil", path=os.pathsep.join([str(TOOLS / "bin"), *os.get_exec_path()]))
    if found is None:
        raise RuntimeError("anvil is not installed. Run the set-up command in README.md.")
    return found


def _announced_port(process):
    """Anvil picks the port itself, and names it once it is listening."""
    watchdog = threading.Timer(START_SECONDS, process.kill)
    watchdog.start()
    said = []
    try:
        for line in process.stdout:
            if line.startswith(f"Listening on {HOST}:"):
                return int(line.rpartition(":")[2])
            said.append(line)
    finally:
        watchdog.cancel()
    raise RuntimeError("anvil did not start:\n" + "".join(said[-20:]))


@contextmanager
def running_anvil(*extra_args):
    """`--quiet` and `--silent` cannot be used: they hide the port."""
    command = [_program(), "--host", HOST, "--port", "0", *map(str, extra_args)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    ) as process:
        # Anvil logs every request, and would block on a full pipe.
        drain = threading.Thread(target=deque, args=(process.stdout, 0), daemon=True)
        try:
            node = Anvil(_announced_port(process))
            drain.start()
            yield node
        finally:
            process.kill()
            if drain.is_alive():
                drain.join()
