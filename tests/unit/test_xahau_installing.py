from importlib.resources import files

import pytest

from corral.ledgers.xahau import ids, installing
from corral.ledgers.xahau.hooks import compiled_hook

SPACE, ON = bytes(32), ids.hook_on("Invoke")
OURS = installing.RELEASED["commission"][-1]


def judged(own, shared=(), digest=OURS):
    definition = {"HookHash": digest, "HookOn": ON, "HookNamespace": "00" * 32, "Fee": "1"}
    hooks = {"Hooks": [{"Hook": {}}, {"Hook": {"HookHash": digest} | own}]}
    return installing.runs_alone([hooks, None, definition | dict(shared)], "commission", SPACE, ON)


def test_each_shipped_hook_is_its_latest_release():
    """If this fails, append the new hash. Replacing one disowns the accounts that run it."""
    names = [each.name for each in (files("corral_resources") / "hooks").iterdir()]
    shipped = [name.removesuffix(".wasm") for name in names if name.endswith(".wasm")]
    latest = {name: digests[-1] for name, digests in installing.RELEASED.items()}
    assert latest == {name: ids.hook_hash(compiled_hook(name)) for name in shipped}


def test_an_earlier_release_stays_ours(monkeypatch):
    assert not judged({}, digest="AB" * 32)
    monkeypatch.setitem(installing.RELEASED, "commission", ("AB" * 32, OURS))
    assert judged({}, digest="AB" * 32)
    assert judged({"Flags": 0, "HookGrants": []})


@pytest.mark.parametrize("field", ["HookOnOutgoing", "HookCanEmit", "HookName", "HookGrants"])
def test_a_setting_that_could_lift_the_lock_or_stop_payouts_is_not_ours(field):
    assert not judged({field: "FF" * 32})


def test_nor_is_one_inherited_from_the_codes_first_user():
    assert not judged({}, {"HookCanEmit": "FF" * 32})
