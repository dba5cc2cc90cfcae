"""The window in this process, and a sandbox of real daemons in others."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
from PySide6.QtCore import qInstallMessageHandler
from PySide6.QtWidgets import QApplication
from shiboken6 import delete

from corral.sandbox.daemons import DaemonProcess
from corral.sandbox.world import PASSPHRASE
from corral.sdk import Agent
from corral_desktop.app import Desktop, application
from corral_desktop.loop import Loop
from support.world import PAYEE
from ui.driver import Driver, spin, until

_OFFSCREEN = "This plugin does not support"


class Sandbox:
    def __init__(self, ready, chain):
        self.chain = chain
        self.home = Path(ready["env"]["CORRAL_HOME"])
        self.usdc = ready["usdc"]
        self.agents = {agent["name"]: agent for agent in ready["agents"]}

    def agent(self, name="scout"):
        return Agent(self.agents[name]["env"]["CORRAL_AGENT_HOME"])

    def ask(self, amount, name="scout", to=PAYEE, **options):
        with self.agent(name) as agent:
            return agent.spend(amount, "USDC", to, **options)["id"]

    def request(self, spend_id, name="scout"):
        with self.agent(name) as agent:
            return agent.request(spend_id)

    def kill(self, name="scout"):
        psutil.Process(self.agents[name]["pid"]).kill()

    def balance(self, address=PAYEE):
        call = {"to": self.usdc, "data": "0x70a08231" + address[2:].rjust(64, "0")}
        return int(self.chain.call("eth_call", call, "latest"), 16)


@contextmanager
def running_sandbox(folder, chain, agents=1, *options):
    command = [sys.executable, "-m", "corral_desktop", "sandbox", "up", folder, "--json"]
    command += ["--agents", str(agents), "--evm-rpc", chain.url, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield Sandbox(json.loads(process.stdout.readline()), chain)
        finally:
            process.terminate()


def retire(loop):
    loop._QEventLoop__is_running = False  # `stop` would end every later Qt loop too
    loop.close()
    spin(0)  # what its last worker threads posted must not arrive in the next test
    delete(loop._timer)  # left to the collector, it may die on a worker thread
    asyncio._set_running_loop(None)


@contextmanager
def opened(home, passphrase=PASSPHRASE):
    """Fails on any warning from Qt or QML, and on any exception that nobody caught."""
    app = QApplication.instance() or application()
    faults = []
    qInstallMessageHandler(lambda _kind, _place, text: faults.append(text))
    hook, sys.excepthook = sys.excepthook, lambda _kind, error, _trace: faults.append(repr(error))
    # The driver spins Qt's loop itself, between its steps.
    loop = Loop(app, already_running=True)
    loop.set_exception_handler(lambda _loop, context: faults.append(repr(context)))
    try:
        desktop = Desktop(home)
        desktop.paint()
        desktop.start(passphrase)
        driver = Driver(desktop)
        try:
            desktop.window.requestActivate()
            until(desktop.window.isActive)
            if passphrase:
                driver.gone("Corral is locked")
            yield driver
        finally:
            desktop.window.hide()
            closing = loop.create_task(desktop.session.close())
            until(closing.done)
            desktop.dispose()
            closing.result()
    finally:
        retire(loop)
        sys.excepthook = hook
        qInstallMessageHandler(None)
        faults = [fault for fault in faults if not fault.startswith(_OFFSCREEN)]
        assert not faults, "\n".join(dict.fromkeys(faults))


@contextmanager
def unpaired_daemon(home):
    """Gives its pairing code."""
    daemon = DaemonProcess("new", home)
    try:
        asyncio.run(daemon.ready())
        command = [sys.executable, "-m", "corral.cli.agent", "pair"]
        yield subprocess.check_output(command, env=os.environ | daemon.env, text=True).strip()
    finally:
        asyncio.run(daemon.stop())
