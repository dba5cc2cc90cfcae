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
@pure
def recent(meter: uint256, eighth: uint256) -> uint256:
    """
    @return Bit n is set if the eighth n before this one had a payment.
    """
    return ((meter & SLOT_BITS) << (eighth - ((meter >> 16) & MASK_40))) & SLOT_BITS


@internal
@view
def spent(asset: address, period: uint256) -> uint256:
    if period == 0:
        return 0
    meter: uint256 = self.meters[asset]
    total: uint256 = 0
    if block.timestamp <= (meter >> 56) & MASK_40:
        total = self.carried[asset]
    eighth: uint256 = block.timestamp * 8 // period
    bits: uint256 = self.recent(meter, eighth)
    for age: uint256 in range(SLOTS):
        if bits >> age == 1:  # the oldest eighth that still counts
            return total + (meter >> 96) - self.marks[asset][(eighth - age) % SLOTS]
    return total


@internal
def charge(asset: address, amount: uint256):
    limit: Limit = self.base(asset)
    total: uint256 = self.spent(asset, limit.period) + amount
    if amount > limit.per_payment or total > limit.per_period:
        limit = self.raised(asset, limit)
        assert amount <= limit.per_payment, "per payment"
        assert total <= limit.per_period, "per period"

    meter: uint256 = self.meters[asset]
    eighth: uint256 = block.timestamp * 8 // limit.period
    bits: uint256 = self.recent(meter, eighth)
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
        # for the longer of the two.
        meter: uint256 = self.meters[asset]
        self.carried[asset] = self.spent(asset, before)
        until: uint256 = max((meter >> 56) & MASK_40, block.timestamp + max(before, period))
        self.meters[asset] = (meter >> 96) << 96 | until << 56
    self.limits[asset] = per_payment << 144 | per_period << 32 | period
    self.raises[asset].until = 0


@internal
def set_raise(asset: address, per_payment: uint256, per_period: uint256, until: uint256):
    assert max(per_payment, per_period) <= MAX_AMOUNT and self.limits[asset] != 0, "limit"
    self.raises[asset] = Lift(per_payment=per_payment, per_period=per_period, until=until)
