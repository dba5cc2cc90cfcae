"""Real nats-servers on loopback: one alone, or the cluster that docs/relays.md sets up."""

import os
import re
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from corral.channel.relays import parse_login, parse_relay
from support.sshd import free_port, wait_for_line

MANUAL = Path(__file__).parents[2] / "docs" / "relays.md"
PASSWORD = "correct-horse-battery"


class Node:
    def __init__(self, folder, config, port, env=None):
        self.port = port
        self.server = f"127.0.0.1:{port}"
        self.folder = folder
        self.config = folder / f"{port}.conf"
        self.config.write_text(config)
        self.log = folder / f"{port}.log"
        self.env = env or {}

    def start(self):
        if not shutil.which("nats-server"):
            pytest.skip("needs nats-server")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["nats-server", "-c", self.config],
                cwd=self.folder,
                env=os.environ | self.env,
                stderr=log,
            )
        wait_for_line(self.process, self.log, "Server is ready")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def relay(self, **login):
        return parse_relay([f"nats://{self.server}"], parse_login(**login))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


def running_nats(folder, config=""):
    port = free_port()
    return Node(folder, f"listen: 127.0.0.1:{port}\n{config}\n", port)


def from_manual(language, holding):
    blocks = re.findall(rf"```{language}\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    return next(block for block in blocks if holding in block)


class Cluster:
    def __init__(self, nodes, ca):
        self.nodes = nodes
        self.ca = ca
        self.servers = [node.server for node in nodes]

    def relay(self, password=PASSWORD, servers=None):
        login = parse_login(user="corral", password=password)
        return parse_relay(servers or self.servers, login, self.ca.read_text())


@contextmanager
def running_cluster(folder):
    """With the manual's own commands and configuration."""
    names = {"NAMES": "IP:127.0.0.1"}
    script = ["sh", "-ec", from_manual("sh", "openssl")]
    subprocess.run(script, cwd=folder, env=os.environ | names, check=True, capture_output=True)
    ports = set()
    while len(ports) < 6:
        ports.add(free_port())
    clients, peers = list(ports)[:3], list(ports)[3:]
    shared = {"PASSWORD": PASSWORD} | {
        f"ROUTE_{n}": f'"nats://127.0.0.1:{port}"' for n, port in enumerate(peers, 1)
    }
    with ExitStack() as stack:
        nodes = []
        for client, peer in zip(clients, peers, strict=True):
            env = shared | {"CLIENTS": f'"127.0.0.1:{client}"', "PEERS": f'"127.0.0.1:{peer}"'}
            node = Node(folder, from_manual("text", "cluster {"), client, env)
            nodes.append(stack.enter_context(node))
        for node in nodes:
            wait_for_line(node.process, node.log, "Route connection created")
        yield Cluster(nodes, folder / "ca.pem")
