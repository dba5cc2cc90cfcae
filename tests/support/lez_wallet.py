"""A stand-in for LEZ's `wallet` program, with its arguments, prompts, output and failures.

Its sequencer is the stand-in in `support.lez`. It imports little, since it starts often.
"""

import hashlib
import json
import os
import socket
import sys
import time
from pathlib import Path

HOME = os.environ["NSSA_WALLET_HOME_DIR"]
STORAGE = Path(HOME, "storage.json")
DIGITS = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
OWNED = "Account owned by authenticated transfer program"
COMMANDS = {  # the options that each needs, and those that it may have
    "restore-keys": ({"--depth"}, set()),
    "check-health": (set(), set()),
    "account list": (set(), {"--long"}),
    "account sync-private": (set(), set()),
    "account get": ({"--account-id"}, {"--keys"}),
    "account new private-accounts-key": (set(), {"--cci"}),
    "auth-transfer send": ({"--from", "--amount"}, {"--to", "--to-npk", "--to-vpk"}),
}
SETTINGS = {"sequencer_addr", "seq_poll_timeout", "seq_tx_poll_max_blocks"}
SETTINGS |= {"seq_poll_max_retries", "seq_block_poll_max_amount"}


def end(text, status=1):
    print(text, file=sys.stderr)
    sys.exit(status)


def panic(error):
    where = "thread 'main' panicked at wallet/src/lib.rs"
    end(f"{where}:\ncalled `Result::unwrap()` on an `Err` value: {error}", 101)


def parse(words):
    command = next((c for c in COMMANDS if words[: len(c.split())] == c.split()), None)
    if not command:
        end("error: unrecognized subcommand", 2)
    rest, options = iter(words[len(command.split()) :]), {}
    for name in rest:
        options[name] = name in ("--long", "--keys") or next(rest)
    needed, optional = COMMANDS[command]
    numbers = all(options[name].isdigit() for name in options.keys() & {"--amount", "--depth"})
    if not needed <= options.keys() <= needed | optional or not numbers:
        end("error: unexpected argument found", 2)
    return command, options


def prompt(what):
    print(f"Input {what}: ", end="")
    return sys.stdin.readline().strip()


def account_id(text):
    kind, _, name = text.partition("/")
    if kind not in ("Public", "Private"):
        end("Error: Unsupported privacy kind, available variants is Public/ and Private/")
    number = sum(DIGITS.index(digit) * 58**at for at, digit in enumerate(reversed(name)))
    if (size := (number.bit_length() + 7) // 8 + len(name) - len(name.lstrip("1"))) != 32:
        end(f"Error: invalid length: expected 32 bytes, got {size}")
    return kind, name


class Wallet:
    def __init__(self):
        self.config = json.loads(Path(HOME, "wallet_config.json").read_text())
        if SETTINGS - self.config.keys():
            end(f"Error: Failed to deserialize wallet config at {HOME}/wallet_config.json")
        try:
            self.kept = json.loads(STORAGE.read_text())
        except ValueError:
            end(f"Error: Failed to read persistent storage at {STORAGE}")
        except FileNotFoundError:
            print("Persistent storage not found, need to execute setup")
            prompt("password")
            print("\nRecovery phrase:\n  " + "abandon " * 23 + "art\n")
            self.start(os.urandom(16).hex(), nodes=0)

    def start(self, seed, nodes):
        self.kept = {"seed": seed, "nodes": nodes, "accounts": {}, "last_synced_block": 0}
        self.store()

    def store(self):
        STORAGE.write_text(json.dumps(self.kept))
        print(f"Stored persistent accounts at {STORAGE}")

    def keys(self, node=0):
        npk = hashlib.sha256(f"{self.kept['seed']}/{node}".encode()).hexdigest()
        return npk, "02" + npk[::-1]

    def call(self, method, *params, failure="Error: client error (Connect)"):
        host, port = self.config["sequencer_addr"].removeprefix("http://").split(":")
        body = json.dumps({"jsonrpc": "2.0", "id": 0, "method": method, "params": params})
        try:
            with socket.create_connection((host, int(port))) as link:
                link.sendall(
                    f"POST / HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
                )
                return json.loads(link.makefile("rb").read().partition(b"\r\n\r\n")[2])["result"]
        except (OSError, ValueError):
            end(failure)

    def sync_private(self, _options=None):
        """Blocks that were read before a key was made are never read again."""
        last, read = self.call("getLastBlockId"), self.kept["last_synced_block"]
        if last > read:
            print(f"Syncing to block {last}. Blocks to sync: {last - read}")
            for block in self.call("getBlockRange", read + 1, last):
                self.take(block)
            self.kept["last_synced_block"] = last
            self.store()

    def take(self, outputs):
        for name, (keys, account) in outputs.items():
            if self.kept["nodes"] and tuple(keys) == self.keys():
                self.kept["accounts"][name] = account

    def restore_keys(self, options):
        phrase = prompt("recovery phrase")
        if len(phrase.split()) not in (12, 15, 18, 21, 24):
            end("Error: Invalid mnemonic phrase")
        prompt("password")
        self.start(phrase, nodes=int(int(options["--depth"]) > 1))
        print("Public tree generated\nPrivate tree generated")
        self.sync_private()
        self.kept["nodes"] = int(bool(self.kept["accounts"]))
        print("Private tree cleaned up")
        self.store()

    def check_health(self, _options):
        if self.call("getProgramIds") != "these":
            end("Local ID for authenticated transfer program is different from remote", 101)
        print("\u2705All looks good!")

    def private_accounts_key(self, _options):
        npk, vpk = self.keys(node := self.kept["nodes"])
        print(f"Generated new private key node at path /{node}\nWith npk {npk}\nWith vpk {vpk}")
        self.kept["nodes"] += 1
        self.store()

    def list(self, options):
        print("/ Public/" + "4" * 44 + "\n  Uninitialized" * ("--long" in options))
        for name, account in self.kept["accounts"].items():
            print(f"/0 Private/{name}" + f"\n  {OWNED}\n  {shown(account)}" * ("--long" in options))

    def get(self, options):
        kind, name = account_id(options["--account-id"])
        if kind == "Public":
            account = self.call("getAccount", name)
        elif not (account := self.kept["accounts"].get(name)):
            end("Error: Private account not found in storage")
        print(f"{OWNED}\n{shown(account)}" if account else "Account is Uninitialized")
        if "--keys" in options:
            print("npk {}\nvpk {}".format(*self.keys()))

    def send(self, options):
        """It does not sync first, so it spends the account as storage has it."""
        accounts, amount = self.kept["accounts"], int(options["--amount"])
        if options.keys() - {"--from", "--amount"} not in ({"--to"}, {"--to-npk", "--to-vpk"}):
            end("Error: Provide only one variant: either account account_id of receiver or keys")
        kind, to = account_id(options["--to"]) if "--to" in options else ("Foreign", "")
        source = account_id(options["--from"])[1]
        spent = [source, to] if kind == "Private" else [source]
        if not accounts.keys() >= set(spent):
            end("Error: Accounts key not found")
        failure = "Error: Failed to get data from sequencer"
        payee = kind == "Public" and self.call("getAccount", to, failure=failure)
        if accounts[source]["balance"] < amount:
            end("Error: Can not pay for operation")
        if kind == "Public" and not payee:
            panic(f'CircuitProvingError("Cannot claim unauthorized account {to}")')
        if not self.call("standInProve", os.getpid()):
            panic('CircuitProvingError("out of memory")')
        keys = options.get("--to-npk"), options.get("--to-vpk")
        terms = {"spent": {name: accounts[name] for name in spent}, "amount": amount}
        terms |= {"kind": kind, "to": to or keys, "payee": payee}
        tx = self.call("sendTransaction", terms, failure="Error: Sequencer client error")
        print(f"Transaction hash is {tx}")
        for _ in range(1, self.config["seq_tx_poll_max_blocks"]):
            if outputs := self.call("getTransaction", tx):
                self.take({name: outputs[name] for name in spent})
                print("Transaction data is Message { .. }")
                return self.store()
            time.sleep(int(self.config["seq_poll_timeout"].removesuffix("ms")) / 1000)
        return end("Error: Transaction not found in preconfigured amount of blocks")


def shown(account):
    whole = {"balance": account["balance"], "program_owner": "5" * 44, "data": ""}
    return json.dumps(whole | {"nonce": account["nonce"]}, separators=(",", ":"))


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True, encoding="utf-8")
    command, options = parse(sys.argv[1:])
    getattr(Wallet(), command.split()[-1].replace("-", "_"))(options)
