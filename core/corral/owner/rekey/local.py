"""What this computer keeps under the words' seal or signature."""

from contextlib import closing

from msgspec.structs import replace

from corral.hermes.archive import Archive
from corral.owner import device_book, nudge_book
from corral.owner.context import Owner
from corral.owner.deploy import records as deployments
from corral.owner.leases import tenant
from corral.owner.mail import records as mail
from corral.owner.mail import views as mail_views
from corral.owner.mail.desk import CREDENTIALS
from corral.owner.memory import book as stores
from corral.owner.payees.book import Book
from corral.owner.policy import brake_book


def reseal(owner: Owner) -> None:
    """What is under the new words already stays as it is."""
    keys, store = owner.keys.need_owner(), owner.store
    old = keys.former[-1]
    with store.writing():
        stores.reseal(store, keys)
        tenant.reseal(owner)
        deployments.reseal(owner)
        nudge_book.reseal(store, old, keys)
        _brakes(owner)
        _devices(owner)
        Book(owner).hand_over(old.authority_public)
        if book := mail.book(owner):
            setup = replace(
                book.setup, credentials=keys.resealed(CREDENTIALS, book.setup.credentials)
            )
            mail.save(owner, replace(book, setup=setup))
            mail_views.reseal(owner)
    if book and (path := mail.archive_path(owner, book.setup)).exists():
        with closing(Archive(path, mail.archive_key(keys))) as archive:
            archive.reseal(mail.archive_key(old))


def _brakes(owner: Owner) -> None:
    keys = owner.keys.need_owner()
    for agent in owner.store.agents():
        signed = brake_book.kept(owner.store, agent.id)
        if 0 < signed.revision < keys.lineage.formers[-1].until * 10**6:  # it is in microseconds
            brake_book.write(owner.store, keys, agent.id, signed.brakes)


def _devices(owner: Owner) -> None:
    """Those that only the old words certified are no longer the owner's."""
    authority, book = owner.keys.need_owner().authority_public, device_book.read(owner)
    left = {key: each for key, each in book.items() if each.certificate.authority == authority}
    if left != book:
        owner.store.save_fact("devices", left)
        owner.store.touch(device_book.TOPIC)
