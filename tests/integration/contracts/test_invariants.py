from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from integration.contracts.rig import (
    COIN,
    DAY,
    DEVICE,
    FUNDS,
    HUNTER,
    NEW_SIGNER,
    PAYEE,
    SIGNER,
    STARTER,
    Reverted,
    act,
    arm,
    ident,
    limit,
)

PERIODS = st.sampled_from([8, 13, 100, 3600, DAY])
AMOUNTS = st.integers(1, 60)
IDS = st.integers(0, 12)


class Budget:
    """The promise, told as a list of payments. It knows nothing of eighths, marks or totals."""

    def __init__(self, per_payment, per_period, period):
        self.base, self.period = (per_payment, per_period), period
        self.lift, self.lift_until = (0, 0), 0
        self.payments = []  # amount, the last moment that it must count, the last that it may

    def caps(self, now):
        return tuple(map(max, self.base, self.lift)) if now < self.lift_until else self.base

    def least_spent(self, now):
        return sum(amount for amount, must, _ in self.payments if now <= must)

    def most_spent(self, now):
        return sum(amount for amount, _, may in self.payments if now <= may)

    def record(self, now, amount):
        self.payments.append((amount, now + self.period, now + self.period * Fraction(9, 8)))

    def edit(self, now, per_payment, per_period, period):
        if period != self.period:
            self.payments = [
                (amount, now + period if now <= must else 0, now + period)
                for amount, must, may in self.payments
                if now <= may
            ]
        self.base, self.period, self.lift_until = (per_payment, per_period), period, 0


class Limits(RuleBasedStateMachine):
    """Time, payments and the owner's edits, on one asset."""

    def __init__(self, world, seen):
        super().__init__()
        world.reset()
        self.world, self.chain, self.wallet, self.seen = world, world.chain, world.wallet, seen
        self.signer, self.epoch = SIGNER, 1
        self.used, self.fresh = set(), 100
        self.balances = Counter({self.wallet.at: FUNDS})
        self.frozen, self.reserve = False, 0

    @initialize(name=st.sampled_from(["coin", "token", "silent token"]), period=PERIODS)
    def start(self, name, period):
        self.asset = self.world.assets[name]
        self.budget = Budget(50, 120, period)
        self.wallet.do(limit(self.asset, 50, 120, period))

    def move(self, to, amount):
        self.balances[self.wallet.at] -= amount
        self.balances[to] += amount

    def obstacles(self, number, amount):
        free = self.balances[self.wallet.at] - self.reserve
        checks = {"used": number in self.used, "frozen": self.frozen, "reserve": amount > free}
        return {why for why, applies in checks.items() if applies}

    def attempt(self, action, certain, possible=()):
        """It must fail if anything is certain to stop it, and only for a reason that applies."""
        try:
            action()
        except Reverted as error:
            assert error.args[0] in {*certain, *possible}
            self.seen[error.args[0]] += 1
            return False
        assert not certain
        self.seen["done"] += 1
        return True

    def spend(self, number, amount):
        now = self.chain.now
        per_payment, per_period = self.budget.caps(now)
        certain = self.obstacles(number, amount)
        if amount > per_payment:
            certain.add("per payment")
        if self.budget.least_spent(now) + amount > per_period:
            certain.add("per period")
        possible = ["per period"] if self.budget.most_spent(now) + amount > per_period else []
        if self.attempt(
            lambda: self.wallet.pay(number, self.asset, amount, by=self.signer), certain, possible
        ):
            self.used.add(number)
            self.budget.record(now, amount)
            self.move(PAYEE, amount)

    @rule(steps=st.lists(st.tuples(st.integers(0, 4), AMOUNTS), min_size=1, max_size=6))
    def spend_over_time(self, steps):
        for sixteenths, amount in steps:
            self.chain.wait(sixteenths * self.budget.period // 16)
            self.fresh += 1
            self.spend(self.fresh, amount)

    @rule(eighths=st.integers(0, 10), seconds=st.integers(-1, 1))
    def wait(self, eighths, seconds):
        self.chain.wait(max(0, eighths * self.budget.period // 8 + seconds))

    @precondition(lambda self: self.budget.payments)
    @rule(late=st.booleans())
    def wait_for_the_next_edge(self, late):
        edges = [int(may) + 1 if late else must for _, must, may in self.budget.payments]
        now = self.chain.now
        self.chain.wait(min((edge - now for edge in edges if edge > now), default=0))

    @rule(
        per_payment=st.integers(20, 60), per_period=st.integers(0, 300), period=st.none() | PERIODS
    )
    def edit_limit(self, per_payment, per_period, period):
        terms = per_payment, per_period, period or self.budget.period
        self.leaves_spent_alone(limit(self.asset, *terms))
        self.budget.edit(self.chain.now, *terms)

    @rule(per_payment=AMOUNTS, per_period=st.integers(0, 400), eighths=st.integers(0, 12))
    def raise_limit(self, per_payment, per_period, eighths):
        until = self.chain.now + eighths * self.budget.period // 8
        self.leaves_spent_alone(
            act("raise_limit", asset=self.asset, amount=per_payment, cap=per_period, time=until)
        )
        self.budget.lift, self.budget.lift_until = (per_payment, per_period), until

    @rule(signer=st.sampled_from([SIGNER, NEW_SIGNER]))
    def rotate(self, signer):
        self.leaves_spent_alone(act("set_signer", account=signer, cap=self.epoch))
        self.signer, self.epoch = signer, self.epoch + 1

    def leaves_spent_alone(self, action):
        before = self.wallet.holding(self.asset).spent
        self.wallet.do(action)
        assert self.wallet.holding(self.asset).spent == before

    @invariant()
    def the_budget_frees_neither_early_nor_more_than_an_eighth_late(self):
        now, holding = self.chain.now, self.wallet.holding(self.asset)
        assert self.budget.least_spent(now) <= holding.spent <= self.budget.most_spent(now)
        assert holding.limit == (*self.budget.caps(now), self.budget.period)
        assert holding.reserve == self.reserve <= holding.balance == self.balances[self.wallet.at]

    def teardown(self):
        for holder, amount in self.balances.items() if hasattr(self, "asset") else ():
            assert self.chain.balance(self.asset, holder) == amount


class Everything(Limits):
    """Adds ids that repeat, approvals, calls, freezes and the starter."""

    def __init__(self, world, seen):
        super().__init__(world, seen)
        self.approvals = []

    @rule(number=IDS, amount=AMOUNTS)
    def spend_an_id(self, number, amount):
        self.spend(number, amount)

    @rule(
        number=IDS,
        amount=AMOUNTS,
        call=st.booleans(),
        then=st.sampled_from(["relay", "hold", "rotate"]),
    )
    def approve(self, number, amount, call, then):
        terms = number, self.asset, amount
        if call:
            shop = self.world.puppet
            data = b"" if self.asset == COIN else shop.data("take", self.asset, amount)
            arguments = self.wallet.call_approval(*terms, shop.at, data)
        else:
            arguments = self.wallet.approval(*terms)
        send = self.wallet.call_approved if call else self.wallet.pay_approved
        self.approvals.append({"send": send, "arguments": arguments, "void": False})
        if then == "rotate":
            self.rotate(self.signer)
        if then != "hold":
            self.relay(-1)

    @precondition(lambda self: self.approvals)
    @rule(index=IDS)
    def relay(self, index):
        approval = self.approvals[index % len(self.approvals)]
        id_, _, amount, to, *_ = approval["arguments"]
        certain = self.obstacles(int.from_bytes(id_), amount)
        if approval["void"]:
            certain.add("signature")
        if self.attempt(lambda: approval["send"](*approval["arguments"]), certain):
            self.used.add(int.from_bytes(id_))
            self.move(to, amount)

    def void_approvals(self):
        for approval in self.approvals:
            approval["void"] = True

    @rule(signer=st.sampled_from([SIGNER, NEW_SIGNER]))
    def rotate(self, signer):
        super().rotate(signer)
        self.void_approvals()

    @rule(number=IDS)
    def cancel(self, number):
        certain = {"used"} if number in self.used else set()
        self.attempt(lambda: self.wallet.cancel(ident(number), by=self.signer), certain)
        self.used.add(number)

    @rule()
    def freeze_or_unfreeze(self):
        if self.frozen:
            self.leaves_spent_alone(act("unfreeze"))
        else:
            self.wallet.freeze(by=self.signer)
            self.void_approvals()
        self.frozen = not self.frozen

    @rule(spare=st.integers(0, 80), stop=st.booleans())
    def arm_with_nearly_everything(self, spare, stop):
        self.chain.fund(self.asset, self.wallet.at, 100)
        self.balances[self.wallet.at] += 100
        self.reserve = self.balances[self.wallet.at] - spare
        self.leaves_spent_alone(arm(self.asset, self.reserve - 1, 1, stale_after=1))
        if stop and not self.frozen:
            self.restart()

    @precondition(lambda self: self.reserve and not self.frozen)
    @rule()
    def restart(self):
        self.chain.wait(2)
        self.wallet.restart(DEVICE, HUNTER, by=STARTER)
        self.move(STARTER, self.reserve - 1)
        self.move(HUNTER, 1)
        if self.asset == COIN:
            self.move(DEVICE, min(5, self.balances[self.wallet.at]))
        self.signer, self.epoch, self.reserve = DEVICE, self.epoch + 1, 0
        self.void_approvals()
        self.chain.fund(self.asset, self.wallet.at, FUNDS)
        self.balances[self.wallet.at] += FUNDS
        self.seen["restart"] += 1


@pytest.mark.parametrize(
    ("machine", "outcomes"),
    [
        (Limits, {"done", "per payment", "per period"}),
        (Everything, {"done", "per period", "used", "frozen", "reserve", "signature", "restart"}),
    ],
)
def test_the_wallet_keeps_to_its_model(world, machine, outcomes):
    seen = Counter()
    run_state_machine_as_test(
        lambda: machine(world, seen),
        settings=settings(
            max_examples=90,
            stateful_step_count=40,
            derandomize=True,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
    assert outcomes <= set(seen)
