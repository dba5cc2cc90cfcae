"""The clusters that the owner follows, as the store keeps them. Quick to import."""

from msgspec.structs import replace

from corral.model.clusters import Cluster, Reading, alerts_between
from corral.model.errors import CorralError
from corral.model.text import parse_name, quoted
from corral.owner.context import Owner
from corral.owner.xahau import cluster_moments

MAX_HISTORY = 120
MAX_ALERTS = 50
_PACE_LEDGERS = 10
_INDEX = "clusters/1"


def _fact(network: str, address: str) -> str:
    return f"{_INDEX}/{network}/{address}"


def _index(owner: Owner) -> list[str]:
    return owner.store.fact(_INDEX, list[str], [])


def _load(owner: Owner, fact: str) -> Cluster:
    return owner.store.fact(fact, Cluster, Cluster(network="", address="", name=""))


def listed(owner: Owner) -> list[Cluster]:
    """As last read, in the order in which they were added."""
    return [_load(owner, fact) for fact in _index(owner)]


def stored(owner: Owner, network: str, address: str) -> Cluster | None:
    fact = _fact(network, address)
    return _load(owner, fact) if fact in _index(owner) else None


def named(owner: Owner, text: str) -> Cluster:
    """By its name or its address."""
    wanted = " ".join(text.split())
    known = listed(owner)
    found = [each for each in known if each.name.casefold() == wanted.casefold()]
    if len(found := found or [each for each in known if each.address == wanted]) != 1:
        raise CorralError(
            "unknown_cluster",
            f"You follow no one cluster called {quoted(text)}. `corral cluster list` names them, "
            "and `corral cluster watch` adds one by its address.",
        )
    return found[0]


def free_name(owner: Owner, text: str) -> str:
    name = parse_name(text)
    if any(each.name.casefold() == name.casefold() for each in listed(owner)):
        raise CorralError("name_taken", f"A cluster is called {name} already. Choose another name.")
    return name


def save(owner: Owner, cluster: Cluster, *, durable: bool = True) -> Cluster:
    fact = _fact(cluster.network, cluster.address)
    with owner.store.writing(durable=durable):
        owner.store.save_fact(fact, cluster)
        if fact not in (index := _index(owner)):
            owner.store.save_fact(_INDEX, [*index, fact])
    return cluster


def forget(owner: Owner, cluster: Cluster) -> None:
    """Stop following it. Nothing changes on the ledger, and it can be watched again."""
    fact = _fact(cluster.network, cluster.address)
    with owner.store.writing():
        owner.store.save_fact(_INDEX, [each for each in _index(owner) if each != fact])
        owner.store.save_fact(fact, None)


def with_reading(cluster: Cluster, reading: Reading, now: float, pace: float) -> Cluster:
    """`pace` is the seconds that a ledger takes, until that has been measured."""
    first_ledger, first_time = cluster.first_read or (reading.ledger, now)
    if reading.ledger - first_ledger >= _PACE_LEDGERS and now > first_time:
        pace = (now - first_time) / (reading.ledger - first_ledger)
    left = reading.ledgers_to_rotation
    samples = (*cluster.history, *cluster_moments.samples(cluster.reading, reading, now))
    history = tuple(each for _, each in sorted({each.moment: each for each in samples}.items()))
    reading = cluster_moments.present(reading)
    alerts = alerts_between(cluster.reading, reading, cluster.name, now)
    return replace(
        cluster,
        reading=reading,
        read_at=now,
        first_read=(first_ledger, first_time),
        rotation_at=None if left is None else now + left * pace,
        trouble="",
        history=history[-MAX_HISTORY:],
        alerts=(*cluster.alerts, *alerts)[-MAX_ALERTS:],
    )
