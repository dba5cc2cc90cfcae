import pytest

from faults.checks import Hitch
from faults.kinds import KINDS
from faults.run import short_run

WORK = "back_up", "rotate", "recoveries", "paid within the limits", "paid on approval"


@pytest.mark.timeout(1800)
async def test_every_kind_of_fault_once(tmp_path):
    """Money has to be right in every run. What a starved machine can cause has to come twice."""
    for attempt in ("first", "second"):
        result = await short_run(tmp_path / attempt, seed=1)
        assert all(isinstance(each, Hitch) for each in result.problems), result.report()
        missed = [kind for kind in KINDS if not result.landed[kind]]
        missed += [work for work in WORK if not result.done[work]]
        if not (result.problems or missed):
            return
        print(result.report(), f"Missed: {missed}", sep="\n")
    pytest.fail("Neither of two runs was whole and clean. Both are told in the output.")
