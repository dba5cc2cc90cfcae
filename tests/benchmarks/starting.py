"""The window and the CLI beside Electrum: time to start, and memory."""

import os
import subprocess
import sys
import time

from measuring import HERE, PROGRAMS, Row, command, in_turns, resident, screen, started

from corral.keys.words import new_words
from corral.model.amounts import Asset
from corral.model.limits import Holding, Limit, WalletView
from corral.model.networks import ETH, Network
from corral.model.spends import Payment, Spend, State
from corral.owner.context import Owner
from corral.owner.records import Agent, Request, Wallet
from corral.protocol.messages import DaemonInfo
from corral.sandbox.world import PASSPHRASE
from support.anvil import running_anvil
from support.world import playground

SETTLE = 5  # seconds from the first frame until memory is read
NOBODY = "127.0.0.1:1"


def _address():
    return "0x" + os.urandom(20).hex()


def _fleet(home, count):
    """A store of so many agents, each with a request. No daemon or node answers for them."""
    owner, usdc, now = Owner(home), Asset(_address(), "USDC", 6), time.time()
    owner.keys.vault.create(new_words(), PASSPHRASE, cheap=True, use_keyring=False)
    nodes, assets = (f"http://{NOBODY}",), (ETH, usdc)
    network = Network(name="n", label="N", chain_id=31337, nodes=nodes, assets=assets)
    held = Holding(balance=10**10, limit=Limit(5 * 10**7, 2 * 10**8), spent=10**7)
    counts = dict.fromkeys(
        ["epoch", "era", "nonce", "signer_float", "last_pulse", "block", "time"], 1
    )
    with owner.store.writing():
        owner.store.save_network(network.name, network)
        for number in range(count):
            key, signer = os.urandom(32).hex(), _address()
            view = WalletView(
                owner=_address(),
                signer=signer,
                frozen=False,
                allow_list=False,
                holdings={asset.id: held for asset in assets},
                fees=held,
                **counts,
            )
            wallet = Wallet(
                network="n", address=_address(), factory=usdc.id, view=view, checked=now
            )
            info = DaemonInfo(version="", signer=signer)
            owner.store.save_agent(
                Agent(
                    id=key,
                    name=f"agent-{number}",
                    daemon_key=key,
                    route=f"ws://{NOBODY}",
                    info=info,
                    wallets=(wallet,),
                )
            )
            payment = Payment(id=key, network="n", asset=usdc.id, amount=5 * 10**8, to=_address())
            spend = Spend(
                payment=payment,
                state=State.PENDING,
                created=now,
                deadline=now + 9999 + number,
                reason="Why",
            )
            owner.store.save_request(Request(agent_id=key, reported=spend))
    owner.store.close()
    return home


def _corral(home, env, memory=False):
    begun = time.monotonic()
    with started(sys.executable, HERE / "probe.py", home, PASSPHRASE, env=env) as window:
        took = 1000 * (float(window.stdout.readline()) - begun)
        time.sleep(SETTLE if memory else 0)
        return resident(window.pid) if memory else took


def _electrum(electrum, env, memory=False):
    search = ["xdotool", "search", "--onlyvisible", "--name", "default_wallet"]
    begun = time.monotonic()
    with started(*electrum, env=env, stderr=subprocess.DEVNULL) as window:
        while subprocess.run(search, env=os.environ | env, capture_output=True).returncode:
            assert window.poll() is None and time.monotonic() < begun + 60, "Electrum did not open"
            time.sleep(0.01)
        took = 1000 * (time.monotonic() - begun)
        time.sleep(SETTLE if memory else 0)
        return resident(window.pid) if memory else took


async def rows(folder):
    electrum = "electrum", "--offline", "--dir", folder / "electrum"
    for step in (
        ["create"],
        ["setconfig", "check_updates", "false"],
        ["setconfig", "auto_connect", "false"],
    ):
        command(*electrum, *step)()
    hundred, thousand = _fleet(folder / "100", 100), _fleet(folder / "1000", 1000)
    with screen() as env:
        took = in_turns(
            7, ours=lambda: _corral(hundred, env), theirs=lambda: _electrum(electrum, env)
        )
        work = "Start to a painted inbox, 100 agents"
        yield Row(work, took["ours"], "Electrum to its window", took["theirs"], "ms", 0.5)
        ours, theirs = _corral(thousand, env, True), _electrum(electrum, env, True)
        yield Row("Window's memory, 1,000 agents", ours, "Electrum", theirs, "MiB", 1)

    with running_anvil() as anvil:
        async with playground(folder, anvil, ("a", "b", "c")) as world:
            for name in "abc" * 5:
                await world.spend("500", agent=name)
            verbs = {
                v: command(PROGRAMS / "corral", v, env=world.sandbox.env)
                for v in ("status", "pending")
            }
            took = in_turns(11, theirs=command(*electrum, "getbalance"), **verbs)
    for verb in verbs:
        work = f"`corral {verb}`, asking 3 daemons"
        yield Row(work, took[verb], "`electrum getbalance`", took["theirs"], "ms", 0.4)
