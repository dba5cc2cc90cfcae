"""A store in an S3-compatible bucket."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

import obstore
from obstore import exceptions

from corral.model.stores import Credentials, StoreSpec
from corral.stores.interface import Listed, Store, checked, is_name

if TYPE_CHECKING:
    from obstore.store import S3Credential

# obstore has one class for all of these, and only its text tells them apart.
_SIGNS = {
    "store_full": ("507 Insufficient", "QuotaExceeded", "StorageFull", "storage cap exceeded"),
    "store_denied": (
        "403 Forbidden",
        "AccessDenied",
        "401 Unauthorized",
        "AuthorizationHeaderMalformed",
    ),
    "store_unreachable": ("NoSuchBucket", "error sending request", "timed out", "503 Service"),
}
_CLASSES: dict[type[Exception], str] = {
    FileNotFoundError: "blob_missing",
    exceptions.NotFoundError: "blob_missing",
    exceptions.AlreadyExistsError: "blob_exists",
    exceptions.PermissionDeniedError: "store_denied",
    exceptions.UnauthenticatedError: "store_denied",
}


class S3Store(Store):
    def __init__(self, spec: StoreSpec, credentials: Credentials | None) -> None:
        self.label = str(spec)
        if not (credentials and credentials.key_id.strip() and credentials.secret.strip()):
            raise self.error("store_denied", "An access key and its secret are needed.")
        key_id, secret = credentials.key_id.strip(), credentials.secret.strip()
        if not (key_id.isascii() and key_id.isprintable()):
            raise self.error("store_denied", "The access key holds characters that none can.")
        self._key_id = key_id
        bucket, _, prefix = spec.location.partition("/")
        region = spec.region or "us-east-1"
        endpoint = spec.endpoint or f"https://s3.{region}.amazonaws.com"

        def given() -> "S3Credential":
            return {"access_key_id": key_id, "secret_access_key": secret, "expires_at": None}

        # obstore fills what is left unsaid from AWS_* variables. A credential provider shuts out
        # every other source, instance metadata included; the rest pins where requests go.
        self._open = partial(
            obstore.store.S3Store,
            bucket,
            prefix=prefix or None,
            credential_provider=given,
            endpoint=endpoint,
            aws_endpoint_url_s3=endpoint,
            region=region,
            virtual_hosted_style_request=False,
            s3_express=False,
            skip_signature=False,
            conditional_put="etag",
            client_options={
                "allow_http": endpoint.startswith("http://"),
                "allow_invalid_certificates": False,
                "connect_timeout": timedelta(seconds=10),
                "timeout": timedelta(seconds=120),
            },
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=20)},
        )
        self._bucket = self._open(disable_bulk_delete=True)  # not every server has it

    async def put(self, name: str, data: bytes) -> str:
        self.check_size(len(data))
        with self._errors():
            await self._bucket.put_async(checked(name), data, mode="create")
        return name

    async def overwrite(self, name: str, data: bytes) -> None:
        """What a taken-over daemon would try. Only the check of its access calls this."""
        with self._errors():
            await self._bucket.put_async(checked(name), data, mode="overwrite")

    async def delete_in_bulk(self, address: str) -> None:
        """Likewise: a server may judge this request by other rules than a plain delete."""
        with self._errors():
            await self._open(disable_bulk_delete=False).delete_async([checked(address)])

    async def get(self, address: str) -> bytes:
        data = bytearray()
        with self._errors():
            found = await self._bucket.get_async(checked(address))
            async for piece in found.stream(min_chunk_size=1 << 18):
                data += piece
                self.check_size(len(data))
        return bytes(data)

    async def list(self, folder: str) -> list[Listed]:
        with self._errors():
            found = await self._bucket.list(checked(folder)).collect_async()
        return sorted(Listed(item["path"], item["path"]) for item in found if is_name(item["path"]))

    async def delete(self, address: str) -> None:
        with self._errors():
            await self._bucket.delete_async(checked(address))

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.BaseError, OSError) as error:
            text = str(error).partition("\n\nDebug source")[0].replace(self._key_id, "...")
            signed = (code for code, signs in _SIGNS.items() if any(s in text for s in signs))
            code = next(signed, _CLASSES.get(type(error), "store_failed"))
            raise self.error(code, text) from None
