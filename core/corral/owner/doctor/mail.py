"""The doctor's look at mail. It needs no unlocking and asks no node."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from corral.hermes.archive import Archive
from corral.owner.context import Owner
from corral.owner.doctor.findings import Finding, Level
from corral.owner.mail import records as mail_records
from corral.owner.records import Agent


def keys(owner: Owner, agents: Sequence[Agent]) -> Iterator[Finding]:
    if not (book := mail_records.book(owner)):
        return
    for agent in agents:
        named, handed = book.index.agents.get(agent.id), book.handed.get(agent.id, "")
        view = agent.pulse_wallet.view if agent.pulse_wallet else None
        if named and view and view.epoch > named.epoch:
            level, code = Level.PROBLEM, "mail_keys_outdated"
            message = f"The keys of its old daemon still read and write as {named.name}."
        elif named and not handed.startswith(agent.daemon_key):
            level, code = Level.WARNING, "mail_waits"
            message = f"Its daemon may not have the keys to {named.name} yet."
        else:
            continue
        yield Finding(level, agent.name, code, message, "Run `corral name sync`.", agent.id)
    if gone := mail_records.gone(owner):
        yield from _still_seated(owner, book, gone)


def _still_seated(owner: Owner, book: mail_records.Book, gone: set[str]) -> Iterator[Finding]:
    from corral.hermes import biomes

    with closing(Archive(mail_records.archive_path(owner, book.setup))) as archive:
        latest = archive.run("SELECT name, blob, max(version) FROM editions GROUP BY name")
    rosters = {name: biomes.read(blob)[0].roster for name, blob, _ in latest}
    for name in sorted(gone):
        if rooms := [each for each in book.index.biomes if name in rosters.get(each, ())]:
            message = f"It is gone from your fleet, but its keys still read {', '.join(rooms)}."
            remedy = f"Run `corral biome remove BIOME {name}`."
            yield Finding(Level.PROBLEM, name, "still_in_biome", message, remedy)
