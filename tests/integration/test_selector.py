"""Routing by the Anima, between a real daemon and peers that write Hermes's bodies."""

import sys

from corral.owner.mail import quorum
from support.work import heard, say, team

WAKE = """
import re, sys
from corral.sdk import Agent
Agent().call("work.answer", id=re.search("the id (.+?),", sys.stdin.read())[1], text="Because.")
"""


async def test_the_anima_decides_and_only_the_chosen_expert_counts(tmp_path, anvil):
    async with team(tmp_path, anvil, "scout", members=("law", "tech")) as crew:
        scout, law, tech = crew.name("scout"), crew.peers["law"], crew.peers["tech"]

        async def routed(question, choice):
            asked = await quorum.ask_selector(crew.owner, scout, question)
            seen = await crew.answer("scout", question, f"It knows best.\nEXPERT: `{choice}`.")
            return asked, seen["souls"]

        async def ended(asked):
            return [each async for each in quorum.follow(crew.owner, asked.id)][-1]

        unrouted = await ended(await quorum.ask_selector(crew.owner, scout, "Anyone?"))
        assert "names no expert" in unrouted.report

        await crew.set_anima("scout", f"- **`{law.me.name}`**: licences.")
        asked, souls = await routed("Is this licence safe?", law.me.name.upper())
        assert "licences" in souls
        request = await heard(law, "expert-request", requestId=asked.id)
        assert (request["markdown"], request["reason"]) == (asked.question, "It knows best.")
        reply = {"kind": "expert-reply", "requestId": asked.id, "expertEns": law.me.name}
        await say(tech, scout, **reply, markdown="Forged")
        await say(law, scout, **reply, markdown="It is.")
        done = await ended(asked)
        assert (done.report, done.expert, done.reason) == ("It is.", law.me.name, "It knows best.")

        await crew.set_anima("scout", f"Everything goes to {tech.me.name}.")
        asked, _ = await routed("And this one?", law.me.name)
        assert "no expert that its Anima names" in (await ended(asked)).report
        asked, _ = await routed("And that one?", tech.me.name)
        await heard(tech, "expert-request", requestId=asked.id)

        # Its own question, to an expert that stays silent.
        own = await crew.call("scout", "selector.ask", question="Still there?", timeout=2)
        await crew.answer("scout", "Still there?", f"EXPERT: {tech.me.name}")
        result = await crew.call("scout", "work.result", id=own["id"], wait=30)
        assert result["problem"] == f"{tech.me.name} did not answer in time."

        # And as the expert of a Hermes selector, with a harness that has to be woken.
        (script := tmp_path / "wake.py").write_text(WAKE)
        harness = "--preset", "custom", "--wake-command", f"{sys.executable} {script}"
        assert (await crew.world.corral("harness", "scout", *harness, "--yes")).status == 0
        body = {"requestId": "7", "markdown": "Why?", "requesterEns": "x.eth", "reason": "You"}
        await say(law, scout, kind="expert-request", **body)
        expected = {"requestId": "7", "markdown": "Because.", "expertEns": scout}
        assert await heard(law, "expert-reply") == {"kind": "expert-reply"} | expected
