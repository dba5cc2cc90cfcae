"""Mail identities, from the owner's words. A change here loses people their mail."""

from functools import lru_cache

from corral.hermes.identity import Identity
from corral.keys.evm import EvmKey
from corral.keys.owner import OwnerKeys
from corral.owner.mail.records import Named


def own_identity(keys: OwnerKeys, name: str) -> Identity:
    return Identity.of_epochs(name, [EvmKey(keys.derive("mail-owner", "1"))])


def agent_wallet(keys: OwnerKeys, agent_id: str, epoch: int) -> EvmKey:
    return EvmKey(keys.derive("mail", agent_id, str(epoch)))


class Fleet:
    """Agents' identities, each worked out once for as long as this is kept."""

    def __init__(self, keys: OwnerKeys) -> None:
        self._keys = keys
        self.identity = lru_cache(None)(self._identity)

    def _identity(self, agent_id: str, named: Named) -> Identity:
        epochs = range(1, named.epoch + 1)
        wallets = [agent_wallet(self._keys, agent_id, epoch) for epoch in epochs]
        return Identity.of_epochs(named.name, wallets)
