"""What harnesses and the owner do meanwhile, and the record of what they were told."""

import asyncio
import random
import shutil
import time
from collections import Counter
from contextlib import suppress

from corral.model.errors import CorralError
from corral.tasks import Tasks
from faults import checks
from faults.checks import USDC, Order

DIARY = "diary"
_VERDICTS = ("approve",) * 5 + ("deny",) * 2 + ("cancel", "ignore")
_IN_FLIGHT = ("pending", "approved", "sent", "unknown")


class Work:
    def __init__(self, stage, seed, note):
        self.stage, self.seed, self.note = stage, seed, note
        self.orders = {}  # by payee
        self.checkpoints = {agent.name: {} for agent in stage.agents}  # id -> the diary that it has
        self.problems = []
        self.done = Counter()
        self.refusals = Counter()
        self.unfinished = {}  # what is being tried again and again, and its last refusal
        self.stopping = False
        self.tasks = Tasks()
        self._moving = set()
        self._deciding = set()

    def _chance(self, *names):
        return random.Random("/".join(map(str, (self.seed, *names))))

    def orders_of(self, agent):
        return [each for each in self.orders.values() if each.agent == agent.name]

    # A harness

    def order(self, agent, key, amount, verdict="approve"):
        to = "0x" + self._chance(agent.name, "payee", key).randbytes(20).hex()
        self.orders[to] = Order(agent.name, key, to, amount * USDC, verdict)
        return self.orders[to]

    async def send(self, daemon, order, wait):
        return await daemon.call(
            "wallet.send",
            amount=str(order.amount // USDC),
            asset="USDC",
            to=order.to,
            key=order.key,
            expires_in="10s" if order.verdict == "ignore" else "1h",
            wait=wait,
        )

    async def spend(self, agent, order, wait=2):
        daemon, asked = agent.daemon, time.time()
        spend = await self.send(daemon, order, wait)
        if daemon is agent.daemon:
            if not order.promise:
                daemon.skew = spend["created"] - asked
            self.problems += checks.request_kept(order, spend)
            order.promise = checks.promise_of(spend)

    async def keep_spending(self, agent, lane):
        chance, mine = self._chance(agent.name, lane), []
        while not self.stopping:
            await asyncio.sleep(chance.uniform(0, 0.6))
            if agent.name in self._moving or not agent.daemon.ready.is_set():
                continue  # a move stops the harness
            if again := mine and chance.random() < 0.25:
                order = chance.choice(mine[-12:])
            else:
                amount = chance.randint(51, 90) if chance.random() < 0.25 else chance.randint(1, 50)
                order = self.order(agent, f"{lane}-{len(mine)}", amount, chance.choice(_VERDICTS))
                mine.append(order)
            for _ in range(3):
                try:
                    self.done["spends asked again" if again else "spends"] += 1
                    await self.spend(agent, order)
                    break
                except CorralError as error:
                    self.refusals[error.code] += 1
                    again = True
                    await asyncio.sleep(0.3)
                if agent.name in self._moving:
                    break

    # The owner

    async def act(self, agent, action, *arguments):
        with self.stage.acting_on(agent):
            try:
                result = await self.stage.app.call(action, *arguments)
            except CorralError as error:
                self.refusals[error.code] += 1
                self.note(f"{action} {arguments}: {error.code}: {error.message} {error.detail}")
                raise
        self.done[action] += 1
        return result

    async def insist(self, agent, action, *arguments):
        while True:
            try:
                self.unfinished.setdefault((agent.name, action), "no answer")
                result = await self.act(agent, action, *arguments)
            except CorralError as error:
                self.unfinished[agent.name, action] = f"{error.message} {error.detail}"
                await asyncio.sleep(0.5)
            else:
                del self.unfinished[agent.name, action]
                return result

    async def keep_deciding(self):
        while True:
            await asyncio.sleep(0.3)
            with suppress(CorralError):
                for request in await self.stage.app.call("inbox"):
                    if request["id"] not in self._deciding:
                        self._deciding.add(request["id"])
                        self.tasks.spawn(self._decide(request))

    async def _decide(self, request):
        order = self.orders[request["to"]]
        agent = next(each for each in self.stage.agents if each.name == order.agent)
        with suppress(CorralError):
            if request["live"]:
                if request["reported"] not in (*_IN_FLIGHT, "settled"):  # its daemon gave up
                    await self.act(agent, "cancel", request["id"])
            elif order.verdict == "deny" or (order.verdict == "ignore" and self.stopping):
                await self.act(agent, "deny", request["id"])
            elif order.verdict != "ignore":
                order.yes = True
                await self.act(agent, "approve", request["id"])
                if order.verdict == "cancel":
                    await self.act(agent, "cancel", request["id"])
        await asyncio.sleep(0.5)
        self._deciding.discard(request["id"])

    def endless_chores(self, agent):
        chance = self._chance(agent.name, "chores")
        while not self.stopping:
            chores = ["back_up", "rotate", "recover", "recover", "move"]
            yield "back_up"
            for chore in chance.sample(chores, len(chores)):
                if not self.stopping:
                    yield chore

    async def do_chores(self, agent, chores, pause):
        chance = self._chance(agent.name, "care")
        for chore in chores:
            await asyncio.sleep(chance.uniform(0, pause))
            self.note(f"{agent.name}: {chore}")
            await getattr(self, f"_{chore}")(agent, chance)

    def diary(self, agent):
        path = agent.daemon.home / "workspace" / DIARY
        return path.read_text() if path.exists() else ""

    async def _back_up(self, agent, chance):
        diary = f"{self.diary(agent)}{chance.randbytes(3).hex()} "
        (agent.daemon.home / "workspace" / DIARY).write_text(diary)
        promised = [each for each in self.orders_of(agent) if each.promise]
        self.checkpoints[agent.name][await self.insist(agent, "back_up", agent.id)] = diary
        for order in promised:
            order.kept = True

    async def _rotate(self, agent, _chance):
        await self.insist(agent, "rotate")
        await self.insist(agent, "tell_room", "A new key.")

    async def _move(self, agent, _chance):
        self._moving.add(agent.name)
        await self._rehouse(agent, move=True)
        self._moving.discard(agent.name)

    async def _recover(self, agent, chance):
        """Its machine dies: for good, until the recovery is over, or only for a moment."""
        old, fate = agent.daemon, chance.choice(("gone", "wakes", "wakes", "wakes early"))
        if not self.done["recoveries"]:
            fate = "wakes"
        self.note(f"{agent.name}: {old.home.name} dies, and {fate}")
        await old.stop()
        if fate == "gone":
            shutil.rmtree(old.home, ignore_errors=True)
        elif fate == "wakes early":
            waking = self.tasks.spawn(self._wake(agent, old, chance.uniform(0, 8)))
        await self._rehouse(agent, move=False)
        if fate != "gone":
            await (waking if fate == "wakes early" else self._wake(agent, old, 0))

    async def _wake(self, agent, daemon, delay):
        """With a harness that goes on asking under the keys that it had."""
        await asyncio.sleep(delay)
        daemon.start()
        await daemon.ready.wait()
        for order in self.orders_of(agent)[-6:]:
            with suppress(CorralError):
                await self.send(daemon, order, 0)

    async def _rehouse(self, agent, *, move):
        old = agent.daemon
        slot = await self.insist(agent, "rehouse", agent.id, old.home.name, move)
        if slot == old.home.name:
            return
        agent.daemon, agent.relayed = self.stage.daemons[slot], False
        self.done["moves" if move else "recoveries"] += 1
        self.note(f"{agent.name} is in {slot}")
        for order in self.orders_of(agent):
            if not (move or order.kept):
                order.promise = None  # a recovery says that it loses these
        for name, written in self.checkpoints[agent.name].items():
            self.problems += checks.checkpoint_kept(f"{name} in {slot}", written, self.diary(agent))
        if agent is self.stage.agents[0]:
            await self.insist(agent, "use_relay", agent.id)
            agent.relayed = True
