"""The bundle's commands, and the daemons and workers that it runs in Python's place."""

import os
import shutil
import signal
from pathlib import Path

from support.hosts import machine_fixture  # noqa: F401
from support.world import PAYEE


def test_it_approves_a_spend_and_recovers_an_agent(user):
    with user.sandbox() as play:
        (scout,) = play["agents"]
        spend = user.run("corral-agent", "spend", "500", "USDC", PAYEE, env=scout["env"])
        assert spend["state"] == "pending"
        assert user.run("corral", "approve", spend["id"], env=play["env"])["state"] == "settled"

        Path(scout["workspace"], "note").write_text("kept")
        user.run("corral", "backup", "scout", env=play["env"])
        os.kill(scout["pid"], signal.SIGKILL)
        shutil.rmtree(scout["env"]["CORRAL_AGENT_HOME"])
        again = user.run("corral", "recover", "scout", "--force", env=play["env"])
        assert Path(again["workspace"], "note").read_text() == "kept"
        env = {"CORRAL_AGENT_HOME": again["home"]}
        assert user.run("corral-agent", "spend", "5", "USDC", PAYEE, env=env)["state"] == "settled"


async def test_it_deploys_its_own_sources_over_ssh(user, machine, anvil):
    user.own(shutil.copytree(machine.sshd.home / ".ssh", user.home / ".ssh"))
    with user.sandbox("--agents", "0", "--evm-rpc", anvil.url) as play:
        options = ["--name", "far", "--network", "sandbox", "--without-store"]
        user.run("corral", "deploy", machine.sshd.target("test-easy"), *options, env=play["env"])
        (far,) = user.run("corral", "status", env=play["env"])
        assert (far["name"], far["state"]) == ("far", "alive")
    there = machine.sh("ls -d /opt/corral/agents/far-*/current/lib/*/site-packages")
    for package in ("corral", "corral_resources"):
        ours = user.app / "_internal" / package
        machine.sh('diff -r -x __pycache__ "$1" "$2"', ours, Path(there, package))


def test_other_programs_get_the_users_library_path_and_not_ours(user):
    """The owner's ProxyCommand stands for them all."""
    (user.home / ".ssh").mkdir()
    (user.home / ".ssh/config").write_text("ProxyCommand /bin/sh -c '/usr/bin/env > seen'\n")
    user.own(user.home)
    with user.sandbox("--agents", "0") as play:
        for own in ({}, {"LD_LIBRARY_PATH": "/opt/mine"}):
            deploy = "deploy", "me@127.0.0.1", "--network", "sandbox", "--without-store", "--yes"
            with user.started("corral", *deploy, env=play["env"] | own) as process:
                assert process.wait() == 1
            seen = (user.home / "seen").read_text()
            assert str(user.app) not in seen and "_PYI" not in seen
            assert ("LD_LIBRARY_PATH=/opt/mine\n" in seen) == bool(own)


def test_it_brings_its_papers_and_little_of_qt(user):
    assert (user.app / "corral.png").read_bytes().startswith(b"\x89PNG")
    assert "Icon=corral" in (user.app / "corral.desktop").read_text()
    licences = (user.app / "THIRD-PARTY-LICENCES.txt").read_text()
    for words in ("GNU LESSER GENERAL PUBLIC LICENSE", "PYTHON SOFTWARE FOUNDATION", "lucide"):
        assert words in licences
    assert (user.app / "_internal/trezorlib/ethereum.py").is_file()  # the LGPL: it can be replaced
    names = " ".join(file.name for file in user.app.rglob("lib*.so*"))
    for unused in ("Material", "Designer", "Qt6Sql", "Particles", "gtk", "readline", "stdc++"):
        assert unused not in names

    assert "corral-agent" in user.run("corral-agent", "completion", "zsh")["script"]
    user.run("corral", "autostart", "on")
    entry = (user.home / ".config/autostart/corral.desktop").read_text()
    assert f'Exec="{user.app}/corral" "--tray"' in entry
