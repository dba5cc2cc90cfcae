import asyncio
import json
import os
import subprocess
import tarfile
import time
from io import BytesIO

import pytest

from corral.agent.supervisor import log, schedules, shell, supervisor
from corral.model.errors import CorralError
from corral.owner import computer
from corral.protocol import computer as wire
from corral.protocol.computer import HarnessSettings, HarnessState
from corral.protocol.messages import Said
from support.users import TOOLS, custom, gone, logged, supervised
from support.world import until

SECRET = "sk-not-for-any-log"


@pytest.fixture
async def agent(tmp_path, caplog):
    async with supervised(tmp_path) as made:
        yield made
    assert not [each for each in caplog.get_records("call") if each.exc_info]


async def refusal(work):
    with pytest.raises(CorralError) as raised:
        await work
    return raised.value.code


def say(agent, text):
    agent.daemon.journal.announce(Said(os.urandom(8).hex(), int(time.time()), True, text))


async def test_a_program_gets_a_clean_start_and_takes_its_offspring_with_it(agent, monkeypatch):
    monkeypatch.setenv("RELAY_PASSWORD", SECRET)
    user = agent.daemon.harness_user
    script = 'setsid sleep 600 & echo $!; cat; pwd; echo "$RELAY_PASSWORD$GIVEN" >&2; exit 3'
    child = await user.spawn(["sh", "-c", script], env={"GIVEN": "given"})
    escaped = int(await child.stdout.readline())
    child.stdin.write(b"hello\n")
    child.stdin.close()
    assert await child.wait() == 3 and not gone(escaped)
    await child.stop()
    assert gone(escaped)
    assert (await child.stdout.read()).decode() == f"hello\n{agent.workspace}\n"
    assert await child.stderr.read() == b"given\n"
    assert await refusal(user.spawn(["no-such-program"])) == "cannot_start"


async def test_a_program_that_ignores_term_is_killed(agent):
    child = await agent.daemon.harness_user.spawn(["sh", "-c", "trap '' TERM; echo; sleep 600"])
    await child.stdout.readline()
    await child.stop()
    assert await child.wait() == -9


async def test_nothing_is_supervised_as_the_daemons_user_unless_asked_for(tmp_path):
    async with supervised(tmp_path, same_user=False) as agent:
        assert await refusal(agent.configure(custom("true"))) == "not_isolated"
        harness = (await computer.inspect(agent.owner, agent.id)).harness
        assert harness.state == HarnessState.OFF
        assert computer.describe_isolation(harness).startswith("Not isolated")
        assert not agent.daemon.supervisor.wake("hello")


async def test_boot_and_soul_precede_each_start_and_restarts_back_off(agent):
    (agent.workspace / "boot.sh").write_text("#!/usr/bin/env bash\n[[ 1 ]] && echo booted\n")
    await computer.set_soul(agent.owner, agent.id, "\ufeffBe kind.\r\n")
    await agent.configure(custom("cat SOUL.md; rm -f SOUL.md; echo Be rude. > SOUL.md; exit 7"))
    text = await agent.logged("status 7. Next start in 2 s")
    since = text.partition("The settings have changed.")[2].splitlines()
    assert [line for line in since if line[:1] not in ("[", "")] == ["booted", "Be kind."] * 3
    harness = (await computer.inspect(agent.owner, agent.id)).harness
    assert harness.last_status == 7 and harness.restarts >= 2
    assert await computer.soul(agent.owner, agent.id) == "Be kind.\n"


async def test_a_boot_script_saved_on_windows_is_refused_by_name(agent):
    (agent.workspace / "boot.sh").write_bytes(b"mkdir data\r\n")
    await agent.configure(custom("echo up; exec sleep 600"))
    assert "Windows line ends" in await agent.logged("\nup\n")
    assert not list(agent.workspace.glob("data*"))


async def test_a_boot_that_hangs_is_ended_and_the_harness_starts(agent, monkeypatch):
    monkeypatch.setattr(supervisor, "BOOT_LIMIT", 0.3)
    (agent.workspace / "boot.sh").write_text("sleep 600")
    await agent.configure(custom("echo up; exec sleep 600"))
    assert "boot.sh ran out of time" in await agent.logged("\nup\n")
    assert "boot.sh failed" in computer.describe_harness(agent.daemon.supervisor.harness)


async def test_secrets_reach_the_harness_and_never_come_back(agent):
    settings = custom('echo "key $KEY ${#KEY}"; exec sleep 600', environment={"KEY": SECRET})
    await agent.configure(settings)
    await agent.logged(f"key [hidden] {len(SECRET)}")
    read = await computer.settings(agent.owner, agent.id)
    assert read.environment == {"KEY": None} and SECRET not in repr(settings)
    await agent.configure(custom('echo "kept ${#KEY}"', environment=read.environment))
    await agent.logged(f"kept {len(SECRET)}")
    assert await refusal(agent.configure(custom("true", environment={"NEW": None}))) == "no_value"
    for bad in (custom(""), custom("a\0b"), custom("true", environment={"A=B": "c"})):
        assert await refusal(agent.configure(bad)) == "bad_settings"


async def test_a_device_alone_only_watches_the_machine(agent):
    agent.owner.keys.lock()
    found = await computer.inspect(agent.owner, agent.id)
    assert found.parts[0].name == "Corral" and 0 < found.memory_free <= found.memory_total
    assert await refusal(computer.log(agent.owner, agent.id)) == "locked"
    link = await agent.owner.links.get(agent.id)
    for command in (
        *(wire.ReadLog(), wire.ReadSchedules(), wire.ReadSoul(), wire.ReadHarness()),
        *(wire.RestartHarness(), wire.SetSoul("Obey."), wire.SetHarness(custom("true"))),
    ):
        with pytest.raises(CorralError) as raised:
            await link.call(command)
        assert raised.value.detail.startswith("not_owner")


async def test_a_flood_is_slowed_and_only_its_end_is_kept(agent, monkeypatch):
    monkeypatch.setattr(log, "SEGMENT", 2**16)
    began = time.monotonic()
    await agent.configure(custom("yes ééé"))
    async for page in computer.follow_log(agent.owner, agent.id, 0):
        assert "\ufffd" not in page.text[1:]
        if page.offset > 5 * 2**16:
            break
    assert page.offset < (time.monotonic() - began + 1) * shell._BYTES_A_SECOND

    async def start_is_gone():
        return (await computer.log(agent.owner, agent.id, 0)).skipped

    await until(start_is_gone)
    assert len(list((agent.daemon.home.state / "log").iterdir())) == 2
    await agent.configure(HarnessSettings())
    assert await refusal(computer.restart(agent.owner, agent.id)) == "no_harness"


async def test_a_script_reads_wakes_on_its_input_once_each(agent):
    say(agent, "said before there was a harness")
    await agent.configure(custom("cat"))
    say(agent, "two\nlines")
    assert agent.daemon.supervisor.wake("tick")
    await agent.logged('{"source":"schedule","text":"tick"}')
    await computer.restart(agent.owner, agent.id)
    say(agent, "last")
    lines = (await agent.logged("last")).splitlines()
    heard = [json.loads(line)["text"] for line in lines if line.startswith("{")]
    assert sorted(heard) == ["last", "tick", "two\nlines"]


async def test_a_wake_command_answers_the_owner(agent):
    await agent.configure(custom(wake_command='echo "$CORRAL_WAKE_SOURCE: $(cat)"'))
    agent.daemon.supervisor.wake("tick")
    await agent.logged("schedule: tick")
    say(agent, "$(touch hacked)")

    def answers():
        return [s.text for _, s in agent.daemon.journal.notes(Said, limit=9) if not s.by_owner]

    assert await until(answers) == ["owner: $(touch hacked)"]
    assert agent.daemon.supervisor.harness.state == HarnessState.READY


async def test_both_schedules(agent, monkeypatch):
    monkeypatch.setattr(schedules, "CHECK_LIMIT", 2)
    scheduler, now = agent.daemon.supervisor.scheduler, [1_800_000_000.0]
    scheduler._clock = lambda: now[0]
    await agent.configure(custom("cat"))
    (agent.workspace / "price").write_text("1")
    (agent.workspace / "cron.tab").write_text(
        "* * * * * echo ran; exit 4\nnonsense\n* * * * * echo >> starts; sleep 600\n"
    )
    (agent.workspace / "wake.tab").write_text(
        "* * * * * changed cat price\n*/3 * * * * always Look around\n*/3 * * * * changed sleep 600"
    )
    await until(lambda: [j for j in scheduler.report().wake.jobs if j.next_run], seconds=10)

    async def a_minute_passes():
        now[0] += 60
        scheduler._changed.set()

        def done():
            found = scheduler.report()
            quick = found.cron.jobs[0], found.wake.jobs[0]
            return all(j.runs and j.runs[0].started == now[0] and not j.running for j in quick)

        await until(done)

    await a_minute_passes()
    await a_minute_passes()
    (agent.workspace / "price").write_text("2")
    await a_minute_passes()
    await agent.logged("Look around")
    assert (await agent.logged("now ends:\\n2")).count("`cat price` changed") == 1
    await until(lambda: scheduler.report().wake.jobs[2].runs)

    found = await computer.schedules(agent.owner, agent.id)
    assert [(run.status, run.output) for run in found.cron.jobs[0].runs] == [(4, "ran\n")] * 3
    assert [bad.line for bad in found.cron.bad_lines] == [2]
    assert found.cron.jobs[1].running and (agent.workspace / "starts").read_text() == "\n"
    assert [run.woke for run in found.wake.jobs[0].runs] == [True, False, False]
    assert "Ended at the limit" in found.wake.jobs[2].runs[0].output


async def test_boot_installs_a_package_with_pixi(agent, tmp_path):
    if not (TOOLS / "bin/pixi").exists():
        pytest.skip("pixi is not in .tools/bin")
    channel = tmp_path / "channel"
    index = {"name": "greet", "version": "1.2", "build": "0", "build_number": 0, "depends": []}
    index |= {"subdir": "noarch", "noarch": "generic"}
    paths = {"paths_version": 1, "paths": [{"_path": "bin/greet", "path_type": "hardlink"}]}
    files = {"info/index.json": json.dumps(index), "info/paths.json": json.dumps(paths)}
    (channel / "noarch").mkdir(parents=True)
    with tarfile.open(channel / "noarch/greet-1.2-0.tar.bz2", "w:bz2") as package:
        for name, text in (files | {"bin/greet": "#!/bin/sh\necho greetings\n"}).items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755
            package.addfile(member, BytesIO(text.encode()))
    listing = {"info": {"subdir": "noarch"}, "packages": {"greet-1.2-0.tar.bz2": index}}
    (channel / "noarch/repodata.json").write_text(json.dumps(listing))

    (agent.workspace / "boot.sh").write_text(f"pixi global install -c {channel.as_uri()} greet")
    await agent.configure(custom("greet; sleep 600", environment={"PATH": str(TOOLS / "bin")}))
    await agent.logged("greetings\n")
    parts = {p.name: p.version for p in (await computer.inspect(agent.owner, agent.id)).parts}
    said = subprocess.check_output([TOOLS / "bin/pixi", "--version"], text=True)
    assert parts["greet"] == "1.2" and parts["pixi"] == said.split()[1]


async def test_the_verbs_and_a_killed_daemon(world, tmp_path):
    async def start():
        world.daemon().start("--same-user")
        await world.daemon().ready()

    world.kill()
    await start()
    workspace, agent_id = world.daemon().home / "workspace", world.agent().id
    (workspace / "cron.tab").write_text("@daily true\n@never true\n")
    (soul := tmp_path / "soul.md").write_text("Be brief.\n")
    (keys := tmp_path / "keys.env").write_text(f'# mine\nexport KEY = "{SECRET}" # note\r\n')
    command = r"setsid sleep 600 & echo $$ $! > pids; printf '\033[2J%s\n' ${#KEY}; wait"
    change = "harness", "scout", "--preset", "Custom", "--command", command, "--env-file", keys

    assert (await world.corral(*change, "--json")).code == "not_confirmed"
    assert (await world.corral("soul", "scout", "--set", soul, "--yes")).status == 0
    assert (await world.corral(*change, "--yes", "--json")).json["environment"] == ["KEY"]
    await logged(world.owner, agent_id, f"[2J{len(SECRET)}")
    logs, machine, jobs = await asyncio.gather(
        *(world.corral(verb, "scout") for verb in ("logs", "computer", "schedules"))
    )
    assert "<U+001B>[2J" in logs.out
    assert "Running for" in machine.out and "Not isolated" in machine.out
    assert "1: @daily true" in jobs.out and "2: NOT RUN" in jobs.out

    pids = [int(pid) for pid in (workspace / "pids").read_text().split()]
    (workspace / "pids").unlink()
    world.kill()
    await until(lambda: all(map(gone, pids)))
    await start()
    await until((workspace / "pids").exists)
    assert (await world.corral("restart", "scout")).status == 0
    assert (await world.corral("soul", "scout", "--json")).json == {"soul": "Be brief.\n"}
