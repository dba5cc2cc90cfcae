import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corral.model.amounts import MAX_UNITS, Asset
from corral.model.errors import CorralError

USDC = Asset("0x" + "1" * 40, "USDC", 6)


@pytest.mark.parametrize(
    ("typed", "means"),
    [
        ("100", "100"),
        ("1,000.50", "1000.5"),
        ("1.000,50", "1000.5"),
        ("1 000,50", "1000.5"),
        ("1\u202f000.5", "1000.5"),
        ("1'000.50", "1000.5"),
        ("1_000", "1000"),
        ("1,00,000.5", "100000.5"),
        ("1,234,567", "1234567"),
        ("1.234.567", "1234567"),
        ("0,2", "0.2"),
        ("0,001", "0.001"),
        ("0.100", "0.1"),
        ("12.001", "12.001"),
        ("1234,567", "1234.567"),
        (".5", "0.5"),
        ("5.", "5"),
        ("  +5 usdc ", "5"),
        ("USDC 5", "5"),
        ("007", "7"),
        ("1.0000000000", "1"),
    ],
)
def test_amounts_as_people_type_them(typed, means):
    assert USDC.plain(USDC.parse(typed)) == means


def test_six_decimals_are_exact():
    assert USDC.parse("100") == 100_000_000


@pytest.mark.parametrize(
    ("typed", "large", "small"),
    [("12,001", "12001", "12.001"), ("1,000", "1000", "1"), ("1.500", "1500", "1.5")],
)
def test_an_ambiguous_amount_names_both_readings(typed, large, small):
    with pytest.raises(CorralError, match=f"could mean {large} or {small}\\."):
        USDC.parse(typed)


@pytest.mark.parametrize(
    "typed",
    [
        *("", " ", ".", "-1", "\u22121", "0", "0,00", "0.0000001", "1e3", "NaN", "0x10", "5 ETH"),
        *("1,2,3", "1.2.3", "1 2", "12,34.5", "1,000.000,5", "\u0665", "9" * 40, "1" * 10**6),
    ],
    ids=lambda typed: typed[:12],
)
def test_what_is_no_amount_is_refused(typed):
    with pytest.raises(CorralError):
        USDC.parse(typed)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, MAX_UNITS), st.integers(0, 30))
def test_whatever_is_printed_reads_back(units, decimals):
    asset = Asset("0x" + "1" * 40, "TKN", decimals)
    assert asset.parse(asset.plain(units)) == asset.parse(asset.show(units)) == units


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.text("0123456789.,_ '-+eE", max_size=12))
def test_no_digit_is_ever_lost_or_made_up(typed):
    try:
        units = USDC.parse(typed)
    except CorralError:
        return
    assert str(units).strip("0") == "".join(filter(str.isdigit, typed)).strip("0")
