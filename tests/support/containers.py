"""Corral's image without a container runtime: its entry point, as a process on loopback."""

import json
import re
import socket
from pathlib import Path

from corral.sandbox.daemons import DaemonProcess

IMAGE = "registry.example/me/corral-agent@sha256:" + "ab" * 32
_CONTAINERFILE = (Path(__file__).parents[2] / "packaging/Containerfile").read_text()
ENTRY = json.loads(re.search(r"^ENTRYPOINT (.*)", _CONTAINERFILE, re.MULTILINE)[1])
HOME = re.search(r"CORRAL_AGENT_HOME=(\S+)", _CONTAINERFILE)[1]


class Container(DaemonProcess):
    """It has one user, so `run` stands for `keep`. `ports` maps published ones to real ones."""

    def __init__(self, home, arguments, ports, environment=None, mounts=None):
        from corral.cli.agent import parser

        parser().parse_args([*ENTRY[1:], *arguments])
        self.ports = {port: _free_port() for port in ports}
        swaps = {f"0.0.0.0:{ours}": f"127.0.0.1:{real}" for ours, real in self.ports.items()}
        for old, new in (swaps | (mounts or {})).items():
            arguments = [each.replace(old, str(new)) for each in arguments]
        assert not any("0.0.0.0" in each for each in arguments), "it listens on a port not exposed"
        self._arguments, self._environment = arguments, environment or {}
        super().__init__(home.name, home, None)

    def start(self):
        self.env |= self._environment
        super().start(*self._arguments)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]
