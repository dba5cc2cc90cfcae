"""Votes among real daemons, and with peers that write Hermes's bodies and nothing more."""

import json

from corral.hermes.archive import Archive, Message
from corral.hermes.bodies import Request, Tally, encode, question_hash, slug
from corral.owner.mail import biomes, quorum
from corral.owner.mail.quorum_reading import THREAD, Basis, Progress, questions
from corral.protocol.work import SCRIPTED
from corral.sandbox.biome_demo import script_thinking
from support.work import heard, say, team
from support.world import until

QUESTION = "Shall we buy the yearly feed?"


async def ended(owner, asked):
    return [each async for each in quorum.follow(owner, asked.id)][-1]


async def test_the_demo_gives_three_signed_verdicts_and_a_report(tmp_path, anvil):
    async with team(tmp_path, anvil, "scout", "scribe", "courier") as crew:
        await script_thinking(crew.owner, pause=0)
        asked = await quorum.ask(crew.owner, f" {crew.biome.upper()} ", QUESTION)
        await ended(crew.owner, asked)
        done = await until(
            lambda: (
                (now := quorum.question(crew.owner, asked.id))
                and {voice.basis for voice in now.voices} == {Basis.SIGNED}
                and now
            )
        )
        assert (done.tally, done.warnings, done.progress) == (Tally(2, 1, 0), (), "answered")
        assert all(voice.text.startswith(SCRIPTED) for voice in done.voices)
        assert done.report.startswith(f"2 agree, 1 disagree, 0 abstain.\n\n{SCRIPTED}")

        ran = await crew.world.corral("ask", crew.biome, "And the monthly one?")
        assert (ran.status, "  | 2 agree, 1 disagree" in ran.out) == (0, True), ran
        listed = (await crew.world.corral("questions", "--json")).json
        assert [each["question"] for each in listed] == ["And the monthly one?", QUESTION]
        read = (await crew.world.corral("mail", "read", crew.biome)).out
        assert f"  | Opens a vote on: {QUESTION}" in read and '"kind"' not in read
        astray = await crew.world.corral("ask", f"{slug(crew.biome)}.me.eth", "?", "--json")
        assert f"Did you mean {crew.biome}?" in astray.out

        own = await crew.call("scribe", "quorum.ask", biome=crew.biome, question="Lunch?")
        result = await crew.call("scribe", "work.result", id=own["id"], wait=30)
        assert (result["done"], result["tally"]) == (
            True,
            {"agree": 1, "disagree": 1, "abstain": 0},
        )


async def test_votes_count_once_by_sender_across_a_restart(tmp_path, anvil):
    async with team(tmp_path, anvil, "scout", members=("ann", "mute"), others=("eve",)) as crew:
        scout, ann, eve = crew.name("scout"), crew.peers["ann"], crew.peers["eve"]
        await say(eve, scout, kind="request", requestId="e", markdown="?", targetBiome=crew.biome)
        await say(eve, scout, kind="deliberate", contextId="e", contextMarkdown="?")

        # A Hermes coordinator gets a verdict in the shape that it reads.
        await say(ann, scout, kind="deliberate", contextId="a", contextMarkdown="Lunch?")
        await crew.answer(
            "scout", "Lunch?", "Not VERDICT: agree, on balance.\n**Verdict:** Disagree"
        )
        verdict = await heard(ann, "verdict")
        assert (verdict["contextId"], verdict["slug"], verdict["verdict"]) == (
            "a",
            "scout",
            "disagree",
        )
        await until(lambda: crew.dropped("scout", not_allowed=2))

        asked = await quorum.ask(crew.owner, crew.biome, QUESTION, seconds=10)
        assert (await heard(ann, "deliberate"))["contextMarkdown"] == QUESTION
        vote = {"kind": "verdict", "contextId": asked.id, "slug": "mute", "text": "So."}
        await say(eve, scout, **vote, verdict="disagree")
        await say(ann, scout, **vote, verdict="agree")
        await heard(ann, "stage", stage="member-replied")
        await crew.world.restart()
        await say(ann, scout, **vote, verdict="disagree")
        await crew.answer("scout", QUESTION, "I cannot tell.")
        await crew.answer("scout", "Tally:", "A weak yes.")
        done = await ended(crew.owner, asked)
        assert {v.member.partition(".")[0]: (v.verdict, v.basis) for v in done.voices} == {
            "scout": ("abstain", Basis.SIGNED),
            "ann": ("agree", Basis.REPORTED),
            "mute": (None, Basis.SILENT),
        }
        silent = crew.name("mute")
        assert done.report == f"1 agree, 0 disagree, 1 abstain. Silent: {silent}.\n\nA weak yes."


async def test_a_member_that_is_removed_meanwhile_gets_no_answer(tmp_path, anvil):
    async with team(tmp_path, anvil, "scout", members=("ann",)) as crew:
        scout, ann = crew.name("scout"), crew.peers["ann"]
        await say(ann, scout, kind="deliberate", contextId="a", contextMarkdown="Lunch?")
        await say(
            ann, scout, kind="request", requestId="r", markdown="Tea?", targetBiome=crew.biome
        )
        await crew.answer("scout", "Tea?", "VERDICT: agree")
        await until(lambda: crew.waiting("scout", 2))
        await biomes.change(crew.owner, crew.biome, biomes.Change(remove=["ann"]))
        await crew.answer("scout", "Lunch?", "Secret. VERDICT: agree")
        await crew.answer("scout", "Tally:", "Secret.")
        assert "Secret" not in (await heard(ann, "final-response"))["markdown"]
        assert not any("Secret" in each.text for each in ann.archive.messages())


async def test_a_member_cannot_make_an_agent_think_without_end(tmp_path, anvil):
    async with team(tmp_path, anvil, "scout", members=("ann",)) as crew:
        for number in range(22):
            body = {"contextId": str(number), "contextMarkdown": "?"}
            await say(crew.peers["ann"], crew.name("scout"), kind="deliberate", **body)
        await until(lambda: crew.dropped("scout", too_many_questions=2))
        await until(lambda: crew.waiting("scout", 20))


def test_a_lying_coordinator_is_shown_up(tmp_path):
    archive = Archive(tmp_path / "mail.db")

    def keep(sender, peer, text, **more):
        root = str(len(archive.messages()))
        archive.keep(Message(root=root, sender=sender, peer=peer, text=text, ts=0, **more), None)

    def post(sender, peer, kind, **body):
        keep(sender, peer, json.dumps({"kind": kind, "contextId": "1", "requestId": "1"} | body))

    request = Request("1", "Sell?", "room", voters=("a", "b", "c"))
    keep("me", "boss", encode(request), outgoing=True, thread=THREAD)
    for name, words in (("a", "Sell?"), ("b", "Keep?"), ("stranger", "Sell?")):
        own = {"slug": "c", "text": "", "verdict": "disagree", "questionHash": question_hash(words)}
        post(name, "room", "verdict", **own)
        post(
            "boss", "room", "stage", stage="member-replied", meta={"ens": name, "verdict": "agree"}
        )
    post("a", "room", "stage", stage="member-replied", meta={"ens": "c", "verdict": "agree"})
    post("a", "room", "final-response", markdown="Mine")
    assert questions(archive.messages, 10)[0].progress is Progress.OPEN
    assert questions(archive.messages, 1000)[0].progress is Progress.UNANSWERED
    post("boss", "boss", "final-response", markdown="All agree", tally={"agree": 3})
    (seen,) = questions(archive.messages, 10)
    archive.close()
    assert (seen.tally, seen.report, len(seen.warnings)) == (Tally(0, 1, 0), "All agree", 3)
    assert [voice.basis for voice in seen.voices] == [Basis.SIGNED, Basis.SILENT, Basis.SILENT]
