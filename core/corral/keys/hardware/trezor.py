"""A Trezor, through its maker's `trezorlib`. TREZOR_PATH chooses among several."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from trezorlib import client, ethereum, exceptions, messages, models, tools, transport
from usb1 import USBError

from corral.keys.hardware import errors

_MAKE = "Trezor"


def _path(account: int) -> tools.Address:
    return tools.parse_path(f"m/44h/60h/0h/0/{account}")  # as Trezor Suite counts accounts


def _unsupported(why: str) -> NoReturn:
    remedy = "Use a Model T, Safe 3 or Safe 5, or add its address as an offline signer."
    raise errors.not_ready(why, remedy)


@contextmanager
def _session() -> Iterator[client.Session[Any, Any]]:
    try:
        with transport.get_transport(os.environ.get("TREZOR_PATH"), prefix_search=True) as wire:
            device = client.get_client(client.AppManifest("Corral"), wire)
            if not device.pairing.is_paired():
                _unsupported("This Trezor has to be paired by a code, which Corral cannot do")
            if device.features.bootloader_mode or not device.features.initialized:
                raise errors.not_ready("The Trezor holds no wallet", "Set it up in Trezor Suite.")
            if device.model is models.T1B1:
                _unsupported("A Trezor Model One cannot show the fields that it signs")
            try:
                session = client.get_default_session(device)  # its PIN and passphrase go in on it
            except exceptions.Cancelled:
                raise errors.locked(_MAKE) from None
            yield session
    except exceptions.Cancelled:
        raise errors.refused(_MAKE) from None
    except (exceptions.DeviceLockedError, exceptions.PinException):
        raise errors.locked(_MAKE) from None
    except (transport.TransportException, USBError, OSError):
        raise errors.unplugged(_MAKE) from None
    except exceptions.TrezorException as error:
        if getattr(error, "code", None) == messages.FailureType.PinInvalid:
            raise errors.locked(_MAKE) from None
        remedy = "Update it to the newest universal (not Bitcoin-only) firmware."
        raise errors.not_ready("The Trezor cannot do this", remedy, str(error)[:300]) from None


def address(account: int) -> str:
    with _session() as session:
        return ethereum.get_address(session, _path(account), show_display=True)


def sign(account: int, holder: str, typed: dict[str, Any]) -> bytes:
    with _session() as session:
        if (found := ethereum.get_address(session, _path(account))).lower() != holder.lower():
            raise errors.other_seed(_MAKE, found, holder)
        signing: Any = ethereum.sign_typed_data  # whose decorator loses its types
        return bytes(signing(session, _path(account), typed).signature)
