"""The owner's app without its window: the same watcher and use cases, driven through a pipe."""

import asyncio
import json
import logging
import os
import sys
import time
from pathlib import Path

from msgspec import convert
from msgspec.structs import replace

from corral.channel.relays import parse_login, parse_relay
from corral.hosts.sandbox import SandboxHost, address_of
from corral.keys.words import new_words
from corral.model.amounts import Asset
from corral.model.changes import SetFeeBudget
from corral.model.errors import CorralError
from corral.model.life import Rhythm
from corral.model.limits import Limit
from corral.model.networks import ETH, Network
from corral.owner import approvals, fleet, relays, wallets
from corral.owner.context import Owner
from corral.owner.mail import biomes, messages
from corral.owner.memory import checkpoints, files, restore
from corral.owner.records import Place, Settings
from corral.owner.recovery import pulse, recovering
from corral.owner.recovery import records as recovery_records
from corral.tasks import Tasks

PASSPHRASE = "play money"
ROOM = "room.corral.eth"
PULSE = Rhythm(every=5, stopped_after=15)


class Actions:
    def __init__(self, owner):
        self.owner = owner
        self.folder = owner.home.parent
        self.host = SandboxHost(address_of(self.folder))

    async def set_up(self, network, relay, agents, limit, automatic):
        """`agents` holds each one's name, slot and pairing code."""
        from corral.ledgers.evm.queries import connected
        from corral.sandbox import mail, memory
        from corral.sandbox.bank import Bank

        owner, network, made = self.owner, convert(network, Network), []
        async with connected(network) as rpc:
            bank = Bank(rpc)
            usdc = Asset(await bank.deploy_token(), "USDC", 6)
            network = replace(network, assets=(ETH, usdc))
            owner.store.save_network(network.name, network)
            owner.store.save_settings(Settings(network=network.name, auto_lock=0))
            await bank.give_coin(owner.keys.vault.owner_address, ETH.parse("1000"))
            for name, slot, code in agents:
                agent = await fleet.pair(owner, code, name)
                owner.store.update_agent(agent.id, place=Place(self.host.address, "", slot))
                wallet = await wallets.create(
                    owner, agent.id, network.name, {usdc.id: Limit(*limit)}
                )
                await bank.give_coin(wallet.address, ETH.parse("100"))
                await bank.give_token(usdc.id, wallet.address, usdc.parse("10000000"))
                fees = SetFeeBudget(Limit(network.fee_float, 1000 * network.fee_budget))
                await wallets.change(owner, agent.id, network.name, [fees])
                await pulse.set_rhythm(owner, agent.id, PULSE)
                made.append([agent.id, wallet.address])
        await memory.set_up(owner, self.folder, automatic=automatic)
        # Mail polls twenty times a block, which at this chain's pace would take most of the CPU.
        await mail.add_mail(owner, replace(network, block_seconds=4), self.folder)
        await biomes.create(owner, "room", biomes.Change(add=[name for name, *_ in agents]))
        await relays.add(owner, "relay", parse_relay([relay], parse_login()))
        return {"token": usdc.id, "owner": owner.keys.vault.owner_address, "agents": made}

    async def inbox(self):
        return [_shown(each) for each in self.owner.store.inbox()]

    async def history(self):
        return [_shown(each) for each in self.owner.store.history()]

    async def approve(self, spend_id):
        await approvals.approve(self.owner, approvals.find(self.owner, spend_id), acknowledged=True)

    async def deny(self, spend_id):
        await approvals.deny(self.owner, approvals.find(self.owner, spend_id))

    async def cancel(self, spend_id):
        await approvals.cancel(self.owner, approvals.find(self.owner, spend_id))

    async def back_up(self, agent_id):
        return (await checkpoints.backup(self.owner, agent_id)).id

    async def read_back(self, agent_id, checkpoint, path):
        await restore.find(self.owner, agent_id, checkpoint)
        return (await files.preview(self.owner, agent_id, checkpoint, path)).text

    async def rotate(self):
        return (await biomes.change(self.owner, ROOM, biomes.Change(rotate=True))).biome.version

    async def tell_room(self, text):
        await messages.send(self.owner, ROOM, text)

    async def use_relay(self, agent_id):
        await relays.use(self.owner, agent_id, "relay")

    async def rehouse(self, agent_id, leaving, move):
        """Recover it or move it, unless an earlier call did. Gives the slot that it is in then."""
        owner = self.owner
        unfinished = agent_id in recovery_records.unfinished(owner)
        if unfinished or owner.agent(agent_id).place.slot == leaving:
            review = await recovering.review(owner, self.host, agent_id, move=move, force=True)
            await recovering.carry_out(owner, self.host, review)
        return owner.agent(agent_id).place.slot


def _shown(request):
    return {
        "id": request.id,
        "to": request.reported.payment.to.lower(),
        "state": request.state,
        "reported": request.reported.state,
        "live": request.live,
    }


def _say(number, **fields):
    print(json.dumps({"number": number, "time": time.time(), **fields}), flush=True)


async def _obey(actions, number, action, arguments):
    try:
        _say(number, result=await getattr(actions, action)(*arguments))
    except CorralError as error:
        _say(number, error=[error.code, error.message, error.detail])
    except Exception as error:
        logging.exception("%s failed", action)
        _say(number, error=["crash", repr(error)])


async def main(home):
    owner, tasks, orders = Owner(home), Tasks(), asyncio.StreamReader()
    if not (home / "vault.json").exists():
        owner.keys.vault.create(new_words(), PASSPHRASE, cheap=True, use_keyring=False)
    await owner.keys.unlock(PASSPHRASE)
    await owner.start()
    protocol = asyncio.StreamReaderProtocol(orders)
    await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
    _say(0)
    async for line in orders:
        tasks.spawn(_obey(Actions(owner), *json.loads(line)))
    os._exit(0)  # the harness is gone


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    asyncio.run(main(Path(sys.argv[1])))
