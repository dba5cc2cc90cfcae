"""A stand-in sequencer for the stand-in `wallet`.

It has the real one's rules, not its encodings: a private account's state is spent once, a public
payee must be as it was when the proof began, and a bad transaction is dropped without a word.
"""

import json
import os
import secrets
import shlex
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from msgspec.structs import replace

from corral.model.networks import lez_network
from support.world import until

DIGITS = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


def new_id():
    return "7" + "".join(secrets.choice(DIGITS) for _ in range(43))


def _account(balance):
    return {"balance": balance, "nonce": secrets.randbits(128)}


class Sequencer:
    def __init__(self):
        self.public, self.private, self.blocks, self.included = {}, {}, [], {}
        self.provers = []  # the process id of each proof that has begun
        self.proofs_end = threading.Event()
        self.proofs_end.set()
        self.proofs_work = True
        self.programs = "these"
        self.mempool = None  # a list keeps transactions back
        self.lose_replies = 0

    def payee(self):
        self.public[name := new_id()] = {"balance": 0, "nonce": 1}
        return f"Public/{name}"

    def pay(self, address, amount):
        self._block({new_id(): (address.split(":")[1:], _account(amount))})

    def balance(self, address):
        if address.startswith("Public/"):
            return self.public[address.removeprefix("Public/")]["balance"]
        keys = address.split(":")[1:]
        return sum(account["balance"] for to, account in self.private.values() if to == keys)

    async def proving(self, count):
        await until(lambda: len(self.provers) >= count)

    def _block(self, outputs):
        self.private |= outputs
        self.blocks.append(outputs)

    def include(self, tx, terms):
        spent, amount, to = terms["spent"], terms["amount"], terms["to"]
        stale = any(self.private[name][1] != account for name, account in spent.items())
        if stale or (terms["kind"] == "Public" and self.public[to] != terms["payee"]):
            return
        outputs = {
            name: (self.private[name][0], _account(account["balance"] + change))
            for (name, account), change in zip(spent.items(), (-amount, amount), strict=False)
        }
        if terms["kind"] == "Public":
            self.public[to]["balance"] += amount
        elif terms["kind"] == "Foreign":
            outputs[new_id()] = to, _account(amount)
        self._block(outputs)
        self.included[tx] = outputs

    def answer(self, method, params):
        match method, params:
            case "getLastBlockId", []:
                return len(self.blocks)
            case "getBlockRange", [first, last]:
                return self.blocks[first - 1 : last]
            case "getAccount", [name]:
                return self.public.get(name)
            case "getTransaction", [tx]:
                return self.included.get(tx)
            case "getProgramIds", []:
                return self.programs
            case "standInProve", [pid]:
                self.provers.append(pid)
                self.proofs_end.wait()
                return self.proofs_work
            case "sendTransaction", [terms]:
                tx = secrets.token_hex(32)
                if self.mempool is None:
                    self.include(tx, terms)
                else:
                    self.mempool.append((tx, terms))
                if self.lose_replies:
                    self.lose_replies -= 1
                    raise ConnectionResetError
                return tx
        raise AssertionError(method)


@contextmanager
def running_lez(folder, monkeypatch):
    """A sequencer, with `wallet` on the PATH of every process that starts from now on."""
    sequencer = Sequencer()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with suppress(ConnectionError):
                result = sequencer.answer(call["method"], call["params"])
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps({"id": call["id"], "result": result}).encode())

        def log_message(self, *_):
            pass

    folder.mkdir()
    command = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("lez_wallet.py"))])
    sequencer.program = folder / "wallet"
    sequencer.program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    sequencer.program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        sequencer.url = f"http://127.0.0.1:{server.server_port}"
        sequencer.network = replace(
            lez_network("lez", "lez"), nodes=(sequencer.url,), testnet=True, block_seconds=0.05
        )
        try:
            yield sequencer
        finally:
            sequencer.proofs_end.set()
            server.shutdown()
