import itertools

import pytest

from corral.database import Database
from corral.model.addresses import in_fours, parse_address
from corral.model.errors import CorralError
from corral.model.limits import Limit
from corral.model.networks import DEFAULT_NETWORK, DEFAULT_XAHAU, ETH, PRESETS
from corral.model.spends import TRANSITIONS, State, Step, follow, spend_id
from corral.model.text import parse_duration, visible

ADDRESS = "0x70997970C51812dc3A010C7d01b50e0d17dc79C8"


@pytest.mark.parametrize(
    "typed",
    [ADDRESS.lower(), ADDRESS.upper(), f" {ADDRESS}\n", ADDRESS[2:], " ".join(in_fours(ADDRESS))],
)
def test_addresses_as_people_paste_them(typed):
    assert parse_address(typed) == ADDRESS


def test_a_pasted_private_key_is_not_repeated():
    with pytest.raises(CorralError) as raised:
        parse_address("0x" + "ab" * 32)
    assert "abab" not in raised.value.message


def test_every_preset_has_two_nodes_and_a_checksummed_usdc():
    assert [network.chain_id for network in PRESETS] == [84532, 11155111, 8453, 1, 21338, 21337]
    for network in PRESETS[4:]:
        assert network.has_form(network.asset("evr").id.removeprefix("EVR."))
        assert (network.coin.symbol, network.testnet) == ("XAH", network.name == DEFAULT_XAHAU)
    for network in PRESETS[:4]:
        usdc = network.asset("usdc")
        assert (parse_address(usdc.id), usdc.decimals, len(set(network.nodes))) == (usdc.id, 6, 2)
    assert next(each for each in PRESETS if each.name == DEFAULT_NETWORK).testnet


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("30s", 30), ("15 Min", 900), ("2 hours", 7200), ("day", 86400), ("1w", 604800)],
)
def test_durations(typed, seconds):
    assert parse_duration(typed) == seconds


@pytest.mark.parametrize("typed", ["", "5", "0d", "1 month", "1.5h", "-1d", "500ms"])
def test_what_is_no_duration_is_refused(typed):
    with pytest.raises(CorralError):
        parse_duration(typed)


def test_a_payment_limit_above_the_periods_is_refused():
    with pytest.raises(CorralError, match="above the limit for the whole period"):
        Limit.parse(ETH, "2", "1")


def test_a_period_of_one_m_names_both_readings():
    with pytest.raises(CorralError, match="minutes or months"):
        Limit.parse(ETH, "1", "2", "1M")


def test_hidden_characters_are_spelt_out():
    assert visible("é\u202eb\x1b\n") == "é<U+202E>b<U+001B><U+000A>"


@pytest.mark.parametrize(("state", "step"), list(itertools.product(State, Step)))
def test_every_state_and_step(state, step):
    after = TRANSITIONS[state].get(step)
    if state in (State.DENIED, State.EXPIRED):
        assert after is None
    elif state is State.PENDING:  # only a decision or time moves it: nothing is sent unasked
        decided = {Step.APPROVE: "approved", Step.DENY: "denied", Step.EXPIRE: "expired"}
        assert after == decided.get(step)
    elif step in (Step.APPROVE, Step.DENY):
        assert after is None
    else:  # the ledger has the last word, from wherever the spend stood
        told = {"ask": "pending", "expire": "expired", "send": "sent", "lose": "unknown"}
        told |= {"settle": "settled", "cancel": "cancelled", "fail": "failed"}
        assert follow(state, step) == told[step]


def test_ids_never_change_between_versions():
    assert (
        spend_id(1, ADDRESS, "k")
        == spend_id(1, ADDRESS.lower(), "k")
        == "b533495936ba44b16c54bb45ae3b94d75ad2c0ab234e2c560fe070165644ec3d"
    )


def test_databases_migrate_and_refuse_what_is_newer_or_damaged(tmp_path):
    path, first = tmp_path / "a.db", ["CREATE TABLE a (x)", "INSERT INTO a VALUES (7)"]
    Database(path, [first]).close()
    newer = Database(path, [first, ["ALTER TABLE a ADD COLUMN y DEFAULT 8"]])
    assert newer.run("SELECT * FROM a") == [(7, 8)]
    newer.close()
    for data, code in [(path.read_bytes(), "data_too_new"), (b"junk" * 999, "storage")]:
        path.write_bytes(data)
        with pytest.raises(CorralError) as raised:
            Database(path, [first])
        assert (raised.value.code, path.read_bytes()) == (code, data)
