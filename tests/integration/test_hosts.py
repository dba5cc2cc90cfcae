"""The suite that every host passes, and what is particular to a Linux machine."""

import io
import json
import re
import shlex
import tarfile
import zipfile
from contextlib import aclosing
from pathlib import Path

import pytest
from msgspec.structs import replace

from corral.channel.pairing import PairingCode
from corral.hosts import akash
from corral.hosts.interface import Needs, new_slot
from corral.hosts.linux import LinuxHost
from corral.hosts.loader import Prompts, open_host
from support.akash import Tenant, running_akash
from support.evernode import tenancy
from support.hosts import PASSWORD, InsideShell, build, machine_fixture, refusal, with_file  # noqa: F401
from support.world import until

ROOT = Path(__file__).parents[2]
# systemd cannot run here. This takes its commands, and starts what the unit file says.
SYSTEMCTL = r"""#!/bin/sh
echo "$*" >>/run/systemd/system/asked
unit=/etc/systemd/system/$2
case $1 in
start) env $(sed -n 's/^Environment=//p; s/^ExecStart=//p' $unit) >/dev/null 2>&1 &
    echo $! >/run/systemd/system/pid ;;
stop) kill "$(cat /run/systemd/system/pid)" ;;
show) echo NRestarts=0 ;;
esac
"""


def quietly(_step):
    pass


@pytest.fixture(params=["local", "ssh"])
def reach(request, machine):
    def opened(user="root", password=None, python=""):
        async def secret(_prompt):
            return password

        if request.param == "local":
            return aclosing(LinuxHost(InsideShell(machine, user), secret, python))
        return open_host(machine.sshd.target(user), Prompts(secret=secret), python)

    return opened


async def provide(host, slot, keeper):
    """What holds for any host. `keeper()` names the process that keeps the daemon running."""
    needs, steps = Needs(build()), []
    await host.provide(slot, needs, steps.append)
    assert steps == host.steps(needs)
    first, code = keeper(), PairingCode.parse(await host.pairing_code(slot))

    await host.provide(slot, needs, quietly)
    again = PairingCode.parse(await host.pairing_code(slot))
    assert (keeper(), again.daemon_key) == (first, code.daemon_key)
    assert not await host.roll_back(slot)
    return again


async def furnish(host, slot, tmp_path, keeper):
    """And for a host that runs what Corral sends it, rather than a pinned image."""
    code = await provide(host, slot, keeper)
    assert PairingCode.parse(await host.pairing_code(slot)) != code
    (tmp_path / "notes").write_text("mine")
    with tarfile.open(tmp_path / "files.tgz", "w:gz") as archive:
        archive.add(tmp_path / "notes", "my notes")
    await host.fill(slot, tmp_path / "files.tgz")
    assert not await host.upgrade(slot, build(), quietly)
    return code


async def test_a_lease_on_akash_is_provided_and_removed(tmp_path):
    async with running_akash(tmp_path) as console:
        slot = new_slot("scout")
        async with aclosing(akash.open_host("akash", Tenant(console.account))) as host:
            assert await host.check(Needs(build())) == [] and not console.deployments
            await provide(host, slot, lambda: list(console.deployments))
            assert (await refusal(host.fill(slot, tmp_path))).code == "copy_failed"
            assert (await refusal(host.upgrade(slot, build(), quietly))).code == "no_upgrade"
            assert await host.remove(slot, ()) == await host.remove(slot, ()) == ""
        assert not console.open


async def test_an_evernode_instance_is_provided_filled_and_removed(tmp_path):
    async with tenancy(tmp_path, instances=True) as (net, tenant):
        landlord, slot = net.host(), new_slot("scout")
        async with tenant.host() as host:
            assert "one user" in (await host.check(Needs(build())))[0]
            assert landlord.received == []
            code = await furnish(
                host, slot, tmp_path, lambda: next(net.folder.glob("*/*/keeper.pid")).read_text()
            )
            assert code.route.startswith("ws://127.0.0.1:")
            assert next(net.folder.rglob("my notes")).read_text() == "mine"
            assert await host.remove(slot, ()) == await host.remove(slot, ()) == ""
            await until(lambda: not landlord.running)
        events = [event for event, _ in landlord.received]
        assert events == ["evnAcquireLease", "evnExtendLease", "evnTerminateLease"]


async def test_a_daemon_is_provided_filled_upgraded_and_removed(reach, machine, tmp_path):
    slot, needs = new_slot("scout"), Needs(build())
    home = f"/var/lib/corral/{slot}"
    async with reach("test-careful", PASSWORD) as host:
        await host.check(needs)
        assert machine.traces() == []
        code = await furnish(host, slot, tmp_path, lambda: machine.sh(f"cat {home}/keep.pid"))
        assert code.route.endswith(f"{home}/owner.sock")
        owners = machine.sh(f"stat -c %U {home}/state '{home}/workspace/my notes'")
        assert owners.split() == [f"corral-{slot}", f"agent-{slot}"]

        def running():
            return machine.sh(f"cat /proc/$(cat {home}/keep.pid)/cmdline")

        newer = with_file("corral/new.py", "")
        assert await host.upgrade(slot, newer, quietly)
        assert newer.id in running()
        assert await host.roll_back(slot)
        assert not await host.roll_back(slot)
        broken = with_file("corral/cli/agent.py", "raise SystemExit('it is broken')")
        error = await refusal(host.upgrade(slot, broken, quietly))
        assert (error.code, error.detail) == ("rolled_back", "it is broken")
        assert build().id in running()
        assert len(machine.sh("ls /opt/corral/builds").split()) == 1

        kept = await host.remove(slot, ["workspace"])
        assert await host.remove(slot, ["workspace"]) == kept
        assert machine.sh(f"ls {kept}; cat '{kept}/workspace/my notes'") == "workspace\nmine"
        assert machine.sh(f"stat -c '%U %a' {kept}/..") == "root 700"
        assert machine.traces() == []
        assert (await refusal(host.upgrade(slot, newer, quietly))).code == "not_on_host"


async def test_what_is_bound_to_fail_is_refused_with_nothing_changed(reach, machine, tmp_path):
    async def refused(*login, needs=None, **options):
        async with reach(*login, **options) as host:
            error = await refusal(host.check(needs or Needs(build())))
        assert PASSWORD not in error.message + error.detail
        return error.code

    assert await refused("test-careful") == "sudo_password_needed"
    assert await refused("test-powerless", PASSWORD) == "sudo_refused"
    with machine.mounted("/usr/bin/sudo", "--bind", "/dev/null"):
        assert await refused("test-easy") == "no_sudo"
    assert await refused(python="/no/such python'; true") == "no_python"
    private = tmp_path / "python3"  # root can run it, and nobody else can get to it
    private.symlink_to("/usr/bin/python3")
    assert await refused(python=str(private)) == "no_python"
    with machine.mounted("/var/lib/corral", "-t", "tmpfs", "-o", "size=1m", "small"):
        assert await refused("test-easy") == "host_disk_full"
    assert await refused(needs=Needs(build(), workspace_bytes=2**60)) == "host_disk_full"
    assert machine.traces() == []


async def test_the_install_is_roots_has_no_qt_and_is_checked_by_hash(machine):
    assert machine.sh("find /opt/corral ! -type l \\( ! -user root -o -perm /022 \\)") == ""
    installed = machine.sh("/opt/corral/libraries/*/bin/pip list").lower()
    assert "msgspec" in installed and "pyside" not in installed

    pinned = re.search(r"^cronsim==\S+", build().requirements, re.MULTILINE)[0]
    forged = replace(build(), requirements=f"{pinned} --hash=sha256:{'0' * 64}\n", version="9")
    host = LinuxHost(InsideShell(machine))
    error = await refusal(host.provide("forged", Needs(forged), quietly))
    assert error.code == "install_failed" and "HASHES" in error.detail
    assert len(machine.sh("ls /opt/corral/libraries").split()) == 1


async def test_pixi_runs_for_the_harness_and_the_last_agent_takes_everything_along(machine):
    host, needs = LinuxHost(InsideShell(machine)), Needs(build(), pixi=True)
    machine.sh("cp -al /opt/corral /opt/spare; rm -r /opt/corral/agents/anchor")
    try:
        await host.check(needs)
        await host.provide("last", needs, quietly)
        assert machine.sh("runuser -u agent-last -- /opt/corral/bin/pixi -V").startswith("pixi 0.")

        # As after a reboot: nothing runs, and cron runs its line.
        machine.sh("kill $(cat /var/lib/corral/last/keep.pid)")
        machine.sh("flock /var/lib/corral/last/keep.pid true")
        when, user, command = machine.sh("cat /etc/cron.d/corral-last").split()
        assert (when, user) == ("@reboot", "root")
        wait = "until [ -S /var/lib/corral/last/owner.sock ]; do sleep 0.05; done"
        machine.sh(f"setsid -f {command}; timeout 60 sh -c '{wait}'")

        await host.remove("last", ())
        assert machine.sh("ls -d /opt/corral /var/lib/corral*", check=False) == ""
    finally:
        await host.remove("last", ())
        machine.sh("rm -rf /opt/corral; mv /opt/spare /opt/corral")


async def test_under_systemd_it_is_a_unit_that_systemd_accepts(machine):
    if not Path("/usr/bin/systemd-analyze").exists():
        pytest.skip("needs systemd-analyze (Debian: systemd)")
    host, unit = LinuxHost(InsideShell(machine)), "corral-unit.service"
    with machine.mounted("/run/systemd/system", "-t", "tmpfs", "systemd"):
        machine.sh('cd /usr/local/sbin; printf %s "$1" >systemctl; chmod +x systemctl', SYSTEMCTL)
        try:
            assert await host.check(Needs(build())) == []
            await host.provide("unit", Needs(build()), quietly)
            assert machine.sh(f"systemd-analyze verify /etc/systemd/system/{unit} 2>&1") == ""
            assert "/etc/cron.d/corral-unit" not in machine.traces()
        finally:
            await host.remove("unit", ())
            asked = machine.sh("grep -v ^show /run/systemd/system/asked").splitlines()
            machine.sh("rm /usr/local/sbin/systemctl")
    machine.sh("rmdir /run/systemd/system")
    verbs = [f"{verb} {unit}" for verb in ("enable", "start", "stop", "disable")]
    assert asked == ["daemon-reload", *verbs, "daemon-reload"]


@pytest.mark.parametrize(
    "name",
    ["Scout", "a b", 'it\'s "x"; $(id) %n\\', "--help", "探索者", "Éloïse", "x" * 64, "../.."],
)
def test_a_slot_is_plain_whatever_the_name(name):
    slot = new_slot(name)
    assert re.fullmatch(r"[a-z0-9][a-z0-9-]+", slot)
    assert len(f"corral-{slot}") <= 32 and slot != new_slot(name)


def test_the_build_is_the_same_each_time_and_leaves_the_window_behind():
    names = zipfile.ZipFile(io.BytesIO(build().code)).namelist()
    assert {name.split("/")[0] for name in names} == {"corral", "corral_resources"}
    assert "corral_resources/contracts/wallet.json" in names
    assert not [name for name in names if name.endswith(".pyc")]
    assert build.__wrapped__().id == build.__wrapped__().id


def test_the_containerfile_copies_what_exists_and_starts_a_real_verb():
    from corral.cli.agent import parser

    text = (ROOT / "packaging/Containerfile").read_text()
    for line in re.findall(r"^COPY (?!--from)(.*)", text, re.MULTILINE):
        assert all((ROOT / source).exists() for source in shlex.split(line)[:-1])
    args = parser().parse_args(json.loads(re.search(r"^ENTRYPOINT (.*)", text, re.M)[1])[1:])
    assert re.findall(r"useradd .* (\w+)(?: \\)?$", text, re.M) == [args.user, args.harness_user]
