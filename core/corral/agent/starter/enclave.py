"""A starter's keys, derived by dstack inside an enclave, and the quote that vouches for them."""

from contextlib import closing

import httpx
from dstack_sdk import AsyncDstackClient

from corral.agent.home import Home
from corral.agent.journal import Journal
from corral.agent.starter.standby import PUBLIC, SECRET
from corral.channel.session import public_key
from corral.model.errors import CorralError
from corral.protocol.enclave import VERSION, Evidence, report_data

_SECONDS = 60  # a quote takes the host's help


async def enter(home: Home, socket: str, channel_port: int) -> Evidence:
    """Before the daemon starts. The keys rest in its home, on the disk that dstack encrypts."""
    home.prepare()
    try:
        guest = AsyncDstackClient(socket, timeout=_SECONDS)
        async with guest:
            info = await guest.info()
            if not info.instance_id:
                raise CorralError(
                    "no_instance", "Deploy it with an instance id, or its copies would share a key."
                )
            # dstack gives every instance of an app the same keys for the same path.
            path = f"corral/{VERSION}/{info.instance_id}"
            noise, signer, reader = [
                (await guest.get_key(f"{path}/{use}", use)).decode_key()
                for use in ("channel", "signer", "checkpoints")
            ]
            identity = home.identity((noise, signer))
            key = public_key(noise).hex()
            quote = await guest.get_quote(report_data(key, identity.signer))
    except (OSError, ValueError, TypeError, httpx.HTTPError) as error:
        raise CorralError(
            "no_enclave",
            f"dstack's guest agent gives no usable answer at {socket}. Run this in dstack 0.5 or "
            "newer, from the file that `corral starter compose` writes.",
            type(error).__name__,  # the rest may quote a key
        ) from None
    journal = Journal(home.state)
    with closing(journal.database):
        journal.save_fact(SECRET, reader)
        journal.save_fact(PUBLIC, True)
    return Evidence(
        version=VERSION,
        daemon_key=key,
        signer=identity.signer,
        channel_port=channel_port,
        app_compose=info.tcb_info.app_compose,
        quote=quote.quote,
        event_log=quote.event_log,
        vm_config=quote.vm_config,
    )
