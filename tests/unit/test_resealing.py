"""What this computer keeps under the words, once a move to new ones is done."""

from msgspec.structs import replace

from corral.hosts.leasing import Account, landlord_of
from corral.keys.lineage import Former, Lineage
from corral.keys.owner import OwnerKeys
from corral.keys.words import new_words
from corral.model.stores import Credentials
from corral.owner.context import Owner
from corral.owner.leases import tenant
from corral.owner.memory import book as stores
from corral.owner.rekey import local


async def test_store_logins_and_lease_keys_open_under_the_new_words_alone(tmp_path):
    owner, logins = Owner(tmp_path), stores.Logins(Credentials("id", "secret"))
    owner.keys.vault.create(new_words(), "passphrase one", cheap=True, use_keyring=False)
    await owner.keys.unlock("passphrase one")
    old, new = owner.keys.owner, OwnerKeys(new_words())
    owner.store.save_fact("stores", [stores.Entry("s3", 1, None, sealed=stores.seal(old, logins))])
    tenant.save(owner, landlord_of("akash"), Account(key="console key"))

    new.inherit(Lineage((Former(old.words, 0),), moving=True))
    owner.keys.owner = new
    for _ in range(2):  # a resumed move does it again
        local.reseal(owner)
    new.inherit(replace(new.lineage, moving=False))
    assert stores.entries(owner.store)[0].logins(new) == logins
    assert new.open(tenant._SEAL, tenant.saved(owner)["akash"].key) == b"console key"
    await owner.close()
