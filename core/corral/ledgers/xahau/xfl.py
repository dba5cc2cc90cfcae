"""XFL, the ledger's decimal floating point: 16 digits, as Hooks and issued amounts hold it."""

from decimal import Decimal

from corral.model.errors import CorralError

DIGITS = 16
EXPONENTS = range(-96, 81)
_POSITIVE = 1 << 62
_BIAS = 97


def to_xfl(value: Decimal) -> int:
    """Exact: a number that does not fit is refused, never rounded."""
    if value.is_zero():
        return 0
    digits = "".join(map(str, value.as_tuple().digits)).rstrip("0")
    exponent = value.adjusted() - (DIGITS - 1)
    if not value.is_finite() or len(digits) > DIGITS or exponent not in EXPONENTS:
        raise CorralError(
            "bad_amount",
            f"Xahau cannot hold that number exactly. Use at most {DIGITS} significant digits, "
            "between 1e-81 and 1e95.",
        )
    sign = 0 if value.is_signed() else _POSITIVE
    return sign | (exponent + _BIAS) << 54 | int(digits.ljust(DIGITS, "0"))


def is_xfl(bits: int) -> bool:
    return bits == 0 or (
        0 < bits < 1 << 63
        and len(str(bits % (1 << 54))) == DIGITS
        and (bits >> 54 & 0xFF) - _BIAS in EXPONENTS
    )


def from_xfl(bits: int) -> Decimal:
    if not is_xfl(bits):
        raise CorralError("bad_amount", "That is not a number in Xahau's form. Check its source.")
    if bits == 0:
        return Decimal(0)
    sign = "" if bits & _POSITIVE else "-"
    return Decimal(f"{sign}{bits % (1 << 54)}e{(bits >> 54 & 0xFF) - _BIAS}")


def value_text(value: Decimal) -> str:
    """An issued amount's value, spelled as nodes spell it."""
    if value.is_zero():
        return "0"
    exponent = value.adjusted() - (DIGITS - 1)
    if exponent and not -25 <= exponent <= -5:
        return f"{int(value.scaleb(-exponent))}e{exponent}"
    return f"{value.normalize():f}"
