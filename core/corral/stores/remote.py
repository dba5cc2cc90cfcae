"""HTTP for stores: `Service`, failing with a store's own codes."""

import base64
from collections.abc import Mapping
from typing import Any

from corral.model.errors import CorralError
from corral.model.stores import Credentials
from corral.stores.interface import Store
from corral.web import Reply, Service

_CODES = {
    "service_unreachable": "store_unreachable",
    "reply_too_large": "blob_too_large",
    "service_denied": "store_denied",
    "service_failed": "store_failed",
    "service_refused": "store_failed",
}


class Remote(Service):
    def __init__(
        self, store: Store, url: str, credentials: Credentials | None = None, seconds: float = 120
    ) -> None:
        self._store = store
        super().__init__(f"The store {store.label}", url, self._login(credentials), seconds)

    async def send(self, method: str, path: str, *, limit: int = 8 << 20, **options: Any) -> Reply:
        try:
            return await super().send(method, path, limit=limit, **options)
        except CorralError as error:
            raise self._reworded(error) from None

    def refusal(self, reply: Reply) -> CorralError:
        return self._reworded(super().refusal(reply))

    def _reworded(self, error: CorralError) -> CorralError:
        code = _CODES.get(error.code)
        return self._store.error(code, error.detail) if code else error

    def _login(self, credentials: Credentials | None) -> Mapping[str, str]:
        if not credentials:
            return {}
        user, secret = credentials.key_id.strip(), credentials.secret.strip()
        if not secret.isprintable():
            raise self._store.error("store_denied", "The secret holds control characters.")
        basic = base64.b64encode(f"{user}:{secret}".encode()).decode()
        return {"Authorization": f"Basic {basic}" if user else f"Bearer {secret}"}
