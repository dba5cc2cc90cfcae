"""One call to an OpenAI-compatible chat completions API. Its caller bounds the time."""

from typing import Annotated

import aiohttp
import msgspec
from msgspec import Meta, Struct

from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow
from corral.protocol.work import Endpoint

MAX_REPLY = 2**20
MAX_TOKENS = 4000


class _Message(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]


def _failed(code: str) -> CorralError:
    """Only the code is kept: an endpoint's own words often quote the key."""
    return CorralError(code, "The model's endpoint gave no answer. Check its settings.")


async def complete(endpoint: Endpoint, system: str, question: str) -> str:
    body = {
        "model": endpoint.model,
        "messages": [{"role": "system", "content": system}, {"role": "user", "content": question}],
        "max_completion_tokens": MAX_TOKENS,
    }
    headers = {"Content-Type": "application/json"}
    if endpoint.key:
        headers["Authorization"] = f"Bearer {endpoint.key}"
    url, data = f"{endpoint.url}/chat/completions", bytearray()
    try:
        async with (
            aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout()) as http,
            http.post(url, data=msgspec.json.encode(body), allow_redirects=False) as reply,
        ):
            if reply.status != 200:
                codes = {401: "endpoint_key", 403: "endpoint_key", 429: "endpoint_busy"}
                raise _failed(codes.get(reply.status, "endpoint_refused"))
            while chunk := await reply.content.readany():
                data += chunk
                if len(data) > MAX_REPLY:
                    raise _failed("too_long")
        choice: _Choice = decode_shallow(bytes(data), _Completion).choices[0]
    except aiohttp.ClientError:
        raise _failed("endpoint_unreachable") from None
    except ValueError:
        raise _failed("endpoint_garbled") from None
    if choice.finish_reason == "length":  # a verdict comes last, so half an answer misleads
        raise _failed("too_long")
    return choice.message.content or ""
