import pytest

from faults.kinds import KINDS
from faults.run import short_run


@pytest.mark.timeout(1800)
async def test_every_kind_of_fault_once(tmp_path):
    result = await short_run(tmp_path / "world", seed=1)
    assert not result.problems, result.report()
    assert result.landed == dict.fromkeys(KINDS, 1), result.report()
    for work in ("back_up", "rotate", "recoveries", "paid within the limits", "paid on approval"):
        assert result.done[work], result.report()
