"""How soon honest mail is looked at, and what of it a harness is woken for."""

import asyncio
import time
from contextlib import closing

from corral.agent.journal import Journal
from corral.agent.supervisor.waking import Waker
from corral.agent.work.thinking import Thinker, Thought
from corral.hermes.archive import Archive
from corral.hermes.intake import Intake
from corral.ledgers.evm.inbox import Post
from corral.ledgers.evm.logs import poll_pause
from corral.model.errors import CorralError
from corral.protocol.work import Topic, WorkSettings
from support.world import until


async def test_one_payers_missing_blobs_do_not_hold_up_anothers_late_one(tmp_path):
    archive, tried = Archive(tmp_path / "mail.db"), set()

    async def handle(_name, post):
        if post.root not in tried:
            tried.add(post.root)
            raise CorralError("blob_missing", "Not yet.")
        if post.payer == "mallory":
            await asyncio.Event().wait()  # a slow store

    def post(payer, number):
        return Post(root=f"{payer}{number}", payer=payer, time=0, position=(1, number), tx="0x")

    intake = Intake(archive, handle, lambda _: False, 300)
    intake.take("bob", [post("mallory", number) for number in range(20)], 1)
    await until(lambda: len(tried) == 20)
    intake.take("bob", [post("alice", 0)], 1)
    try:
        await until(lambda: intake.waiting("new") == 20, seconds=5)
    finally:
        await intake.close()
        archive.close()


def test_polling_a_slow_chain_finds_blocks_soon_and_spares_the_node():
    now, seen, polls, waits = 0, 0, 0, []
    for number in range(1, 200):
        mined = 12 * number + number * 7 % 20 / 10  # up to two seconds into its slot
        while now < mined:
            now, polls = now + poll_pause(12, now - seen), polls + 1
        waits.append((seen := now) - mined)
    assert max(waits[1:]) <= 0.151 and polls / now < 4
    assert poll_pause(12, 3600) == 0.6


async def test_a_busy_harness_is_not_woken_for_a_lapsed_question(tmp_path):
    journal = Journal(tmp_path)
    with closing(journal.database):
        waker = Waker(journal, None)
        thinker = Thinker(lambda: WorkSettings().thinking, waker.add, lambda: None)

        def think(question, seconds):
            rest = {"topic": Topic.VERDICT, "asker": "a.eth", "instructions": "", "souls": ""}
            deadline = time.time() + seconds
            return thinker.think(
                Thought(job=question, question=question, deadline=deadline, **rest)
            )

        assert await think("lapsed", 0.05) is None
        live = asyncio.create_task(think("live", 60))
        await until(thinker.questions)
        wake = waker._take()
        assert (wake.source, '"live"' in wake.text, waker._take()) == ("peer", True, None)
        live.cancel()
