"""What the supervisor needs done inside the workspace. It runs there, as the harness's user."""

import base64
import json
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from corral.protocol.local import CRON_FILE, WAKE_FILE, agent_home

_MAX_SCHEDULE = 32_000
_POLL = 2
_MCP_PATIENCE = 30  # seconds; Hermes's own 1.5 would start a turn without our tools


def _read_schedule(name: str) -> tuple[bytes, str]:
    try:
        with os.fdopen(os.open(name, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                return b"", "It is not a plain file. Replace it with one."
            data = file.read(_MAX_SCHEDULE + 1)
    except FileNotFoundError:
        return b"", ""
    except OSError as error:
        return b"", f"It cannot be read: {error.strerror}. Replace it with a plain file."
    if len(data) > _MAX_SCHEDULE:
        return b"", f"It is over {_MAX_SCHEDULE:,} bytes, so none of it runs. Shorten it."
    return data, ""


def watch() -> None:
    """Print each schedule now, and again whenever it changes."""
    last: dict[str, tuple[bytes, str]] = {}
    while True:
        for name in (CRON_FILE, WAKE_FILE):
            if (found := _read_schedule(name)) != last.get(name):
                last[name] = data, problem = found
                fields = {"file": name, "data": base64.b64encode(data).decode(), "problem": problem}
                print(json.dumps(fields), flush=True)
        time.sleep(_POLL)


def _replace(path: Path, data: bytes, mode: int) -> None:
    from corral.keys.files import write_private

    write_private(path, data)
    path.chmod(mode)


def place_soul(place: str) -> None:
    _replace(Path(place), Path(os.environ["CORRAL_SOUL"]).read_bytes(), 0o400)


def register(preset: str) -> None:
    """Name our MCP server in the harness's configuration, and change nothing else there."""
    server = {
        "command": sys.executable,
        "args": ["-I", "-m", "corral.cli.agent", "mcp"],
        "env": {"CORRAL_AGENT_HOME": agent_home()},
    }
    if preset == "openclaw":  # its file is JSON5 with includes, which it edits best itself
        os.execvp("openclaw", ["openclaw", "mcp", "set", "corral", json.dumps(server)])

    from io import BytesIO

    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    file, yaml = (Path(os.environ["HERMES_HOME"]) / "config.yaml").resolve(), YAML()
    yaml.preserve_quotes, yaml.width = True, 2**16
    text = file.read_bytes() if file.exists() else b""
    try:
        config = yaml.load(text)
        # A file of nothing but comments loads as None, and they would be dropped.
        comments, config = (text + b"\n" * bool(text), {}) if config is None else (b"", config)
        servers = config["mcp_servers"] = config.get("mcp_servers") or {}
        ours = servers["corral"] = servers.get("corral") or {}
        server["env"] = {**(ours.get("env") or {}), "CORRAL_AGENT_HOME": agent_home()}
        if "mcp_discovery_timeout" in config and all(ours.get(k) == server[k] for k in server):
            return
        ours.update(server)
        config.setdefault("mcp_discovery_timeout", _MCP_PATIENCE)
    except (YAMLError, AttributeError, TypeError):  # its text is not shown: it may hold a key
        sys.exit(f"{file} is not a YAML mapping that Corral can add to. Mend it and restart.")
    yaml.dump(config, out := BytesIO())
    _replace(file, comments + out.getvalue(), 0o600)


def _parts() -> Iterator[tuple[str, str]]:
    """The harnesses' versions come from their files: asking them is slow, and may go online."""
    import shutil
    import subprocess

    if hermes := shutil.which("hermes"):
        prefix = Path(hermes).resolve().parent.parent
        for found in prefix.glob("lib/python*/site-packages/hermes_agent-*.dist-info"):
            yield "Hermes Agent", found.stem.partition("-")[2]
    if openclaw := shutil.which("openclaw"):
        with suppress(OSError, ValueError, KeyError):
            package = Path(openclaw).resolve().with_name("package.json")
            yield "OpenClaw", json.loads(package.read_bytes())["version"]
    if shutil.which("pixi"):
        said = subprocess.run(["pixi", "--version"], capture_output=True, text=True).stdout
        yield "pixi", said.strip().removeprefix("pixi ")
    for record in sorted(Path(".pixi/envs").glob("*/conda-meta/*-*-*.json")):
        name, version, _build = record.stem.rsplit("-", 2)
        if name == record.parent.parent.name:  # what was asked for, not what it needs
            yield name, version


def parts() -> None:
    print(json.dumps([{"name": name, "version": version} for name, version in _parts()][:100]))


if __name__ == "__main__":
    try:
        globals()[sys.argv[1]](*sys.argv[2:])
    except OSError as error:
        sys.exit(f"{error.filename or sys.argv[-1]}: {error.strerror}.")
