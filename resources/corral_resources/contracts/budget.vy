# pragma version 0.4.3
"""
@notice Per-payment and rolling limits.
@dev Time is cut into eighths of the period, and a payment counts until eight more have gone by
     in full. So no span of one period lets more than the limit out, and budget frees at most an
     eighth late. `marks` holds the running total from before each eighth's first payment, which
     makes "spent in the window" one subtraction. Words are packed by hand, since every further
     storage slot costs each payment 2,100 gas.
"""

MAX_AMOUNT: constant(uint256) = 2**112 - 1
MASK_32: constant(uint256) = 2**32 - 1
MASK_40: constant(uint256) = 2**40 - 1
SLOTS: constant(uint256) = 9
SLOT_BITS: constant(uint256) = 2**SLOTS - 1

struct Limit:
    per_payment: uint256
    per_period: uint256
    period: uint256

struct Lift:
    per_payment: uint256
    per_period: uint256
    until: uint256

# per payment (112 bits) | per period (112) | period (32)
limits: HashMap[address, uint256]
# running total (160) | carried until (40) | last eighth (40) | recent eighths with payments (16)
meters: HashMap[address, uint256]
marks: HashMap[address, uint256[SLOTS]]
# What was in the window when the period last changed.
carried: HashMap[address, uint256]
raises: HashMap[address, Lift]


@internal
@view
def base(asset: address) -> Limit:
    word: uint256 = self.limits[asset]
    return Limit(per_payment=word >> 144, per_period=(word >> 32) & MAX_AMOUNT, period=word & MASK_32)


@internal
@view
def raised(asset: address, limit: Limit) -> Limit:
    if block.timestamp >= self.raises[asset].until:
        return limit
    return Limit(
        per_payment=max(limit.per_payment, self.raises[asset].per_payment),
        per_period=max(limit.per_period, self.raises[asset].per_period),
        period=limit.period,
    )


@internal
@view
def window(asset: address, meter: uint256, eighth: uint256) -> (uint256, uint256):
    """
    @return What still counts as spent, and a word whose bit n is set if the eighth n before this
            one had a payment.
    """
    total: uint256 = 0
    if block.timestamp <= (meter >> 56) & MASK_40:
        total = self.carried[asset]
    bits: uint256 = ((meter & SLOT_BITS) << (eighth - ((meter >> 16) & MASK_40))) & SLOT_BITS
    if bits == 0:
        return total, 0
    # The highest bit that is set, by halving.
    oldest: uint256 = 8 if bits > 255 else 4 if bits > 15 else 0
    oldest |= 2 if bits >> oldest > 3 else 0
    oldest |= 1 if bits >> oldest > 1 else 0
    return total + (meter >> 96) - self.marks[asset][(eighth - oldest) % SLOTS], bits


@internal
@view
def spent(asset: address, period: uint256) -> uint256:
    if period == 0:
        return 0
    return self.window(asset, self.meters[asset], (block.timestamp << 3) // period)[0]


@internal
def charge(asset: address, amount: uint256):
    word: uint256 = self.limits[asset]
    assert word != 0, "per payment"
    meter: uint256 = self.meters[asset]
    eighth: uint256 = (block.timestamp << 3) // (word & MASK_32)
    total: uint256 = 0
    bits: uint256 = 0
    total, bits = self.window(asset, meter, eighth)
    total += amount
    if amount > word >> 144 or total > (word >> 32) & MAX_AMOUNT:
        limit: Limit = self.raised(asset, self.base(asset))
        assert amount <= limit.per_payment, "per payment"
        assert total <= limit.per_period, "per period"

    if bits & 1 == 0:
        self.marks[asset][eighth % SLOTS] = meter >> 96
    self.meters[asset] = ((meter >> 56) + (amount << 40)) << 56 | eighth << 16 | bits | 1


@internal
def set_limit(asset: address, per_payment: uint256, per_period: uint256, period: uint256):
    assert max(per_payment, per_period) <= MAX_AMOUNT and period >= 8 and period <= MASK_32, "limit"
    before: uint256 = self.limits[asset] & MASK_32
    if before == 0:
        # Filling a slot costs four times as much as changing it. The owner pays that once, here.
        self.meters[asset] = 1 << 96
        self.marks[asset] = [1, 1, 1, 1, 1, 1, 1, 1, 1]
    elif before != period:
        # The old eighths mean nothing under a new period. What they hold stays spent, as one sum,
        # for a whole new period.
        self.carried[asset] = self.spent(asset, before)
        self.meters[asset] = (self.meters[asset] >> 96) << 96 | (block.timestamp + period) << 56
    self.limits[asset] = per_payment << 144 | per_period << 32 | period
    self.raises[asset].until = 0


@internal
def set_raise(asset: address, per_payment: uint256, per_period: uint256, until: uint256):
    assert max(per_payment, per_period) <= MAX_AMOUNT and self.limits[asset] != 0, "limit"
    self.raises[asset] = Lift(per_payment=per_payment, per_period=per_period, until=until)
