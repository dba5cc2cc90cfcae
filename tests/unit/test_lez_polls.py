from types import SimpleNamespace

from corral.model.networks import lez_network
from corral.owner import lez_polls
from corral.owner.context import Owner
from corral.protocol.lez import ShowLez, StopLez

NETWORK = lez_network("lez", "lez")


async def test_polls_over_logos_go_out_only_when_something_may_have_changed(tmp_path, monkeypatch):
    window, cli = Owner(tmp_path), Owner(tmp_path)
    agent, sent = SimpleNamespace(id="a", daemon_key="k", cursor=1, route="waku://logos/k"), []
    monkeypatch.setattr(lez_polls, "time", clock := SimpleNamespace(time=lambda: len(sent)))
    clock.monotonic = lambda: 0

    async def ask():
        sent.append(None)
        return len(sent)

    async def polls():
        return [await lez_polls.sparingly(window, agent, ShowLez(NETWORK), ask) for _ in range(2)]

    try:
        assert await polls() == [1, 1]
        agent.cursor = 2
        assert await polls() == [2, 2]
        for _ in range(2):
            await lez_polls.sparingly(cli, agent, StopLez(NETWORK), ask)
        assert await polls() == [5, 5]
        clock.monotonic = lambda: 301
        assert await polls() == [6, 6]
        agent.route = "ssh://host"
        assert await polls() == [7, 8]
    finally:
        await window.close()
        await cli.close()
