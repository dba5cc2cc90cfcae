"""Serves stand-ins from a thread, for tests that have no event loop or several."""

from contextlib import ExitStack, contextmanager

from anyio.from_thread import start_blocking_portal

from support.web import serving


@contextmanager
def serving_aside(*applications):
    """Gives their URLs."""
    with start_blocking_portal() as portal, ExitStack() as stack:
        served = (portal.wrap_async_context_manager(serving(each)) for each in applications)
        yield [stack.enter_context(each) for each in served]
