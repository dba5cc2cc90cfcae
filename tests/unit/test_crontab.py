from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corral.agent.supervisor.crontab import parse
from corral.agent.supervisor.shell import hide

CLEAN = "# jobs\n0 0 * * * echo café 100%\n*/5 9-17 * * MON-FRI ./poll  now\n"
NOON = datetime(2027, 1, 2, 12, tzinfo=UTC).timestamp()  # a Saturday


def read(data):
    entries, bad = parse("cron.tab", data)
    return [(each.line, each.next_after(NOON), each.command) for each in entries], bad


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "  \n  ").encode(),
        CLEAN.rstrip().encode(),
        CLEAN.replace("* ", "*\t").encode(),
        CLEAN.replace("* ", "*\xa0").encode(),
        CLEAN.replace("0 0 * * *", "@Daily").replace("MON-FRI", "mon-fri").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    jobs = [(2, NOON + 12 * 3600, "echo café 100%"), (3, NOON + 45 * 3600, "./poll  now")]
    assert read(saved) == (jobs, [])


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (b"61 * * * * true", "Bad minute"),
        (b"0 0 31 2 * true", "Bad day-of-month"),
        (b"* * * * true now", "Bad day-of-week"),
        (b"* * * * *", "too short"),
        (b"0 0 12 * * * true", "too many time fields"),
        (b"@reboot true", "boot.sh"),
        (b"CRON_TZ=Europe/Berlin", "always UTC"),
        (b"@daily echo caf\xe9", "UTF-8"),
        (b"@daily " + b"x" * 1000, "over 1000"),
    ],
)
def test_a_bad_line_is_named_and_the_others_stand(line, problem):
    jobs, [bad] = read(b"@hourly one\n" + line + b"\n@hourly two\n")
    assert [command for _, _, command in jobs] == ["one", "two"]
    assert bad.line == 2 and problem in bad.problem


def test_variables_apply_to_the_lines_below():
    entries, bad = parse("cron.tab", b'@daily a\nCITY = "New York"\n@daily X=1 b\n')
    assert [(each.command, each.env) for each in entries] == [
        ("a", {}),
        ("X=1 b", {"CITY": "New York"}),
    ]
    assert not bad


def test_wake_lines_say_always_or_changed():
    data = b"@daily Always Plan the day\n@hourly changed ls inbox\n@daily ls inbox\n"
    (always, changed), [bad] = parse("wake.tab", data)
    assert (always.message, always.command) == ("Plan the day", "")
    assert (changed.wakes, changed.command) == (True, "ls inbox")
    assert bad.line == 3


def test_jobs_past_the_limit_are_reported():
    jobs, bad = read(b"@daily true\n" * 51)
    assert len(jobs) == 50 and [each.line for each in bad] == [51]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text("0123456789*/,-L#W@ ", min_size=1, max_size=4), min_size=5, max_size=5))
def test_any_time_is_either_taken_or_reported(fields):
    jobs, bad = read(" ".join([*fields, "true"]).encode())
    assert len(jobs) + len(bad) == 1 or "".join(fields).strip().startswith("#")


def test_a_secret_is_hidden_wherever_the_output_is_cut():
    text = b"key sk-sk-secret1 s"
    for cut in range(len(text)):
        first, held = hide(text[:cut], [b"sk-secret1"])
        assert first + b"".join(hide(held + text[cut:], [b"sk-secret1"])) == b"key sk-[hidden] s"
