"""The owner's side, put together. Making one is quick: it opens the store and nothing else."""

from collections.abc import Callable, Coroutine
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from corral.model.errors import CorralError
from corral.model.networks import LEZ, XAHAU, Network, network_key, network_with
from corral.model.text import quoted
from corral.owner.records import Agent, Wallet
from corral.owner.store import Store

if TYPE_CHECKING:
    import asyncio

    from corral.ledgers.interface import Custody
    from corral.owner.keyholder import KeyHolder
    from corral.owner.links import Links
    from corral.owner.watcher import Watcher

P = ParamSpec("P")
T = TypeVar("T")
_CLOSING_PATIENCE = 60


class Owner:
    def __init__(self, home: Path) -> None:
        self.home = home
        try:
            self.store = Store(home)
        except OSError as error:
            raise CorralError(
                "storage",
                f"Corral cannot keep its data in {home}: {error.strerror}. Set CORRAL_HOME to a "
                "folder that you can write to.",
            ) from None
        self.in_hand: set[asyncio.Task[Any]] = set()
        self._custodies: dict[tuple[Network, str], Custody] = {}
        self._watcher: Watcher | None = None

    @cached_property
    def keys(self) -> "KeyHolder":
        from corral.owner.keyholder import KeyHolder

        return KeyHolder(self.home)

    @cached_property
    def links(self) -> "Links":
        from corral.owner.links import Links

        return Links(self.store, self.keys)

    async def start(self) -> None:
        """Keep the store current until `close`. Use cases work without this too."""
        from corral.tasks import imported

        await imported("corral.owner.watcher")
        from corral.owner.watcher import Watcher

        self._watcher = Watcher(self)

    async def close(self) -> None:
        """Let the work in hand finish, then let go of everything."""
        import asyncio

        if self.in_hand:
            await asyncio.wait(self.in_hand, timeout=_CLOSING_PATIENCE)
        if self._watcher:
            await self._watcher.close()
        if "links" in vars(self):
            await self.links.close()
        for custody in self._custodies.values():
            await custody.close()
        self.store.close()

    async def custody(self, network_name: str, *, signing: bool = False) -> "Custody":
        from corral.ledgers import loader
        from corral.tasks import imported

        network = self.network(network_name)
        await loader.load(signing=signing, ledger=network.ledger)
        if network.ledger == LEZ:
            from corral.owner import lez

            return lez.custody(self, network)
        seam = None if network.ledger == XAHAU else await imported("corral.owner.signers.custody")
        key = network, self.keys.vault.owner_address  # which a move to new words changes
        if key not in self._custodies:
            self._custodies[key] = (
                seam.SignerCustody(self, network)
                if seam
                else await loader.open_custody(*key, self.home)
            )
        return self._custodies[key]

    def network(self, name: str) -> Network:
        networks = self.store.networks()
        if network := networks.get(network_key(name)):
            return network
        raise CorralError(
            "unknown_network",
            f"There is no network called {quoted(name)}. Choose one of {', '.join(networks)}, "
            "or add it with `corral network add`.",
        )

    def agent(self, agent_id: str) -> Agent:
        if agent := self.store.agent(agent_id):
            return agent
        raise CorralError("unknown_agent", "That agent has been removed.")

    def wallet(self, agent_id: str, network: str | None = None, asset: str = "") -> Wallet:
        """The agent's wallet on that network, or else its first that has `asset`, or its first."""
        agent = self.agent(agent_id)
        if asset and not network:
            network = network_with(asset, (self.network(each.network) for each in agent.wallets))
        name = self.network(network).name if network else None
        if wallet := agent.wallet(name) if name else next(iter(agent.wallets), None):
            return wallet
        raise CorralError(
            "no_wallet",
            f"{agent.name} has no wallet{f' on {name}' if name else ''} yet. "
            "Create one with `corral wallet create`.",
        )


def finishing(
    use_case: Callable[Concatenate[Owner, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Owner, P], Coroutine[Any, Any, T]]:
    """For a use case that must run to its end even if its caller, or the window, goes away."""

    @wraps(use_case)
    async def run(owner: Owner, /, *args: P.args, **kwargs: P.kwargs) -> T:
        import asyncio

        task = asyncio.ensure_future(use_case(owner, *args, **kwargs))
        owner.in_hand.add(task)
        task.add_done_callback(owner.in_hand.discard)
        return await asyncio.shield(task)

    return run
