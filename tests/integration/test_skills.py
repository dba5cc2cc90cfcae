"""Forms, and skills that an owner adds."""

import asyncio
import subprocess
import sys

import psutil
import pytest

from corral.model.errors import CorralError
from corral.model.sizes import parse_size
from corral.owner import skills
from corral.protocol.forms import arguments_from, fields_of
from support.world import PAYEE, USDC, until

SCHEMA = {
    "type": "object",
    "properties": {
        "city_name": {"type": "string"},
        "days": {"type": ["integer", "null"]},
        "above": {"type": "number"},
        "metric": {"type": "boolean", "default": True},
        "detail": {"enum": ["Brief", 2]},
        "tags": {"type": "array"},
    },
    "required": ["city_name"],
}
PLUGIN = '''
def double(number: int, times: int = 2):
    """Multiply."""
    print("noise")
    return {"product": number * times}
'''


async def refusal(work):
    with pytest.raises(CorralError) as caught:
        await work
    return caught.value


def test_values_as_people_type_them():
    typed = {"City-Name": " 007 ", "days": "+3", "above": ".5", "metric": "No", "detail": "brief"}
    assert arguments_from(fields_of(SCHEMA), typed | {"tags": " "}) == {
        "city_name": "007",
        "days": 3,
        "above": 0.5,
        "metric": False,
        "detail": "Brief",
    }
    assert [parse_size(text) for text in ("1.5 gb", " 2KiB")] == [1_500_000_000, 2048]


@pytest.mark.parametrize(
    "typed",
    [
        {"city_name": " "},
        {"City name": "twice"},
        {"town": "x"},
        {"days": "1,000"},
        {"above": "1,5"},
        {"above": "nan"},
        {"metric": "maybe"},
        {"detail": "3"},
        {"tags": "[" * 100_000},
    ],
)
def test_doubtful_values_are_refused(typed):
    with pytest.raises(CorralError, match="was not run"):
        arguments_from(fields_of(SCHEMA), {"city_name": "Lyon"} | typed)


def test_a_misshapen_schema_still_gives_a_form():
    odd = {"properties": {"a": 1, "b": {"type": {}, "enum": 3, "$ref": []}}, "required": 5}
    assert [field.kind for field in fields_of(odd)] == ["json", "json"]


async def test_a_form_pays_once_and_within_the_limits(world):
    owner, agent = world.owner, world.agent().id
    forms = {form.skill.name: form for form in await skills.forms(owner, agent)}
    assert all(form.skill.description for form in forms.values())
    assert not forms["wallet.balance"].skill.can_spend
    send = forms["wallet.send"]
    typed = send.blank() | {"amount": " 5 ", "asset": "usdc", "to": PAYEE}
    twice = await asyncio.gather(*(skills.run(owner, agent, send, typed) for _ in range(2)))
    assert [each.value["state"] for each in twice] == ["settled"] * 2
    changed = skills.run(owner, agent, send, typed | {"amount": "6"})
    assert (await refusal(changed)).code == "key_reused"
    assert send.blank()["key"] != typed["key"]

    words = "wallet.send", "amount=500", "asset=USDC", f"to={PAYEE}", "--json"
    assert (await world.corral_agent("call", *words)).code == "bad_arguments"
    ran = await world.corral("skills", "run", "scout", *words[:-1], "key=k", "--json", "--yes")
    assert ran.json["state"] == "pending"
    assert world.balance() == 5 * USDC


async def test_configured_skills_run_and_a_bad_one_harms_nothing(world):
    owner, agent, here = world.owner, world.agent().id, world.daemon().home / "workspace"

    async def add(name, *command, **more):
        more = {"description": "A test."} | more
        return await skills.add(owner, agent, name=name, command=command, **more)

    (here / "sums.py").write_text(PLUGIN)
    ran = await world.corral("skills", "add", "scout", "Sums.Double", "--function", "sums:double")
    assert "Multiply." in ran.out and "(required)" in ran.out
    await add("echo", "cat", schema=SCHEMA)
    await add("fail", "sh", "-c", "echo out of paper >&2; exit 3")
    await add("flood", "yes")
    await add("deep", sys.executable, "-c", "print(500_000 * '[')")
    await add("hang", "sh", "-c", "sleep 600 & echo $! > pid; trap '' TERM; wait", timeout=2)
    for name, more in {
        "Wallet_Send": {},
        "two words": {},
        "mute": {"description": " "},
        "typo": {"schema": {"type": "objekt"}},
    }.items():
        assert (await refusal(add(name, "cat", **more))).code == "bad_skill"
    missing = await refusal(add("missing", function="nowhere:run"))
    assert "nowhere" in missing.detail and "nowhere" not in missing.message

    await world.restart()
    hanging = asyncio.ensure_future(refusal(world.sdk("call", "hang")))
    assert (await world.spend("1"))["state"] == "settled"
    assert (await hanging).code == "skill_timeout"
    if (here / "pid").exists():
        await until(lambda: not psutil.pid_exists(int((here / "pid").read_text())))
    assert (await refusal(world.sdk("call", "flood"))).code == "too_much_output"
    assert await world.sdk("call", "deep") == 500_000 * "["
    assert "out of paper" in (await refusal(world.sdk("call", "fail"))).detail
    assert await world.sdk("call", "echo", city_name="$(id)") == {"city_name": "$(id)"}
    assert (await refusal(world.sdk("call", "echo", days=1))).code == "bad_arguments"
    assert (await refusal(world.sdk("call", "sums.double", number="x"))).code == "bad_arguments"
    ran = await world.corral_agent("call", "sums.double", "number=21", "--json")
    assert ran.json == {"product": 42}

    await skills.remove(owner, agent, "ECHO")
    assert (await refusal(world.sdk("call", "echo"))).code == "unknown_skill"
    assert (await refusal(skills.remove(owner, agent, "wallet.send"))).code == "unknown_skill"


async def test_packages_add_skills_by_entry_point(world, tmp_path):
    site = tmp_path / "site"
    (info := site / "plugin-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[corral.skills]\ndouble = sums:double\nwallet.send = sums:double\ncrash = crash:run\n"
    )
    (site / "sums.py").write_text(PLUGIN)
    (site / "crash.py").write_text("import os; os._exit(9)")
    world.daemon().env["PYTHONPATH"] = str(site)
    await world.restart()

    added = {
        each["name"]: each for each in await world.sdk("skills") if each["source"] == "package"
    }
    assert added["double"]["schema"]["required"] == ["number"]
    assert "built-in" in added["wallet.send"]["problem"] and added["crash"]["problem"]
    assert await world.sdk("call", "double", number=4, times=3) == {"product": 12}
    assert (await world.spend("1"))["state"] == "settled"


def test_the_sdk_imports_only_the_standard_library():
    probe = "import sys; had = {*sys.modules}; import corral.sdk; print(*{*sys.modules} - had)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names == {"corral"}
