from hypothesis import given, settings
from hypothesis import strategies as st

from corral.backup.format import Pointer
from corral.backup.thinning import DAY, HOUR, expired


def numbered(times, first=0, epoch=1):
    return {Pointer(epoch, n, b""): time for n, time in enumerate(times, first)}


def test_a_year_of_work_thins_to_hours_days_and_months():
    kept = {}
    for day in range(365):
        kept |= numbered(range(day * DAY, (day + 1) * DAY, HOUR // 2), first=day * 48)
        for pointer in expired(kept, (day + 1) * DAY):
            del kept[pointer]
    ages = [365 * DAY - time for time in kept.values()]
    spans = [(0, DAY), (DAY, 3 * DAY), (3 * DAY, 30 * DAY), (30 * DAY, 366 * DAY)]
    counts = [sum(young < age <= old for age in ages) for young, old in spans]
    assert counts == [48, 48, 26, 12]


def test_the_last_before_a_silence_and_the_last_of_an_epoch_stay():
    received = numbered([0, 1, 2, 3 * HOUR, 3 * HOUR + 1]) | numbered([3 * HOUR + 2], epoch=2)
    assert expired(received, 2 * DAY) == {Pointer(1, 1, b"")}


times = st.lists(st.integers(0, 60 * DAY), min_size=1, max_size=40).map(sorted)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(times, times, st.integers(0, 60 * DAY))
def test_a_flood_displaces_nothing_older_and_nothing_young_goes(honest, delays, wait):
    good = numbered(honest, first=1000)
    flood = numbered([honest[-1] + 1 + delay for delay in delays])
    now = honest[-1] + wait
    dropped = expired(good | flood, now)
    assert dropped & good.keys() == expired(good, now)
    assert all(now - (good | flood)[pointer] >= DAY for pointer in dropped)
    assert max(good) not in dropped
