"""Mail identities, from the owner's words. A change here loses people their mail."""

from collections.abc import Callable
from functools import lru_cache, partial

from corral.hermes.identity import Card, Identity
from corral.keys.evm import EvmKey
from corral.keys.owner import OwnerKeys
from corral.owner.mail.records import Named


def _identity(keys: OwnerKeys, name: str, of: Callable[[OwnerKeys], list[EvmKey]]) -> Identity:
    """The secrets of former words open older mail. They are numbered from 0 downwards."""
    now = Identity.of_epochs(name, of(keys))
    older = (s for each in keys.former for s in Identity.of_epochs(name, of(each)).secrets.values())
    secrets = {-number: secret for number, secret in enumerate(older)}
    return Identity(name, now.wallet, now.secrets | secrets) if secrets else now


def own_identity(keys: OwnerKeys, name: str) -> Identity:
    return _identity(keys, name, lambda words: [EvmKey(words.derive("mail-owner", "1"))])


def agent_wallet(keys: OwnerKeys, agent_id: str, epoch: int) -> EvmKey:
    return EvmKey(keys.derive("mail", agent_id, str(epoch)))


def agent_identity(keys: OwnerKeys, agent_id: str, named: Named) -> Identity:
    epochs = range(1, named.epoch + 1)
    return _identity(
        keys, named.name, lambda words: [agent_wallet(words, agent_id, epoch) for epoch in epochs]
    )


class Fleet:
    """Agents' identities, each worked out once for as long as this is kept."""

    def __init__(self, keys: OwnerKeys) -> None:
        self._keys = keys
        self.identity = lru_cache(None)(partial(agent_identity, keys))

    def earlier(self, agent_id: str, named: Named) -> list[Card]:
        """What the name may have had: in other epochs, and from former words."""
        epochs = [Named(named.name, epoch) for epoch in range(1, named.epoch + 1)]
        words = *self._keys.former, self._keys
        return [agent_identity(keys, agent_id, n).card for keys in words for n in epochs][:-1]
