import asyncio
import random

import httpx
import pytest
from starlette.requests import ClientDisconnect, Request

from hinsight.api.spooling import MEMORY_BYTES, spooled_body
from hinsight.formats.limits import Limits
from hinsight_core.errors import InvalidInput, TooLarge

LARGE = random.Random(0).randbytes(40 * MEMORY_BYTES)


def spool(folder, body, headers=None, upload_bytes=1 << 30, breaks=False):
    """What arrives, and whether it was held in memory."""
    messages = [
        {"type": "http.request", "body": body[at : at + 65_000], "more_body": True}
        for at in range(0, len(body), 65_000)
    ]
    messages.append({"type": "http.disconnect" if breaks else "http.request"})

    async def receive():
        return messages.pop(0)

    async def run():
        request = Request({"type": "http", "headers": httpx.Headers(headers).raw}, receive)
        async with spooled_body(request, Limits(upload_bytes), folder) as spooled:
            assert not list(folder.iterdir()), "a killed process would leave this behind"
            if isinstance(spooled, bytes):
                return spooled, True
            spooled.seek(0)
            return spooled.read(), False

    return asyncio.run(run())


def form(**parts):
    request = httpx.Request("POST", "http://localhost", **parts)
    return request.read(), {"content-type": request.headers["content-type"]}


@pytest.mark.parametrize("body", [b"a,b\r\n", LARGE], ids=["small", "large"])
def test_raw_and_multipart_bodies_arrive_whole(tmp_path, body):
    expected = (body, len(body) <= MEMORY_BYTES)
    assert spool(tmp_path, body) == expected
    assert spool(tmp_path, body, {"content-type": "application/x-www-form-urlencoded"}) == expected
    assert spool(tmp_path, *form(files={"file": body})) == expected


def test_a_body_past_the_limit_is_refused_by_its_declared_or_its_true_size(tmp_path):
    with pytest.raises(TooLarge):
        spool(tmp_path, b"", {"content-length": "11"}, upload_bytes=10)
    with pytest.raises(TooLarge):
        spool(tmp_path, LARGE, upload_bytes=2 * MEMORY_BYTES, breaks=True)


def test_a_broken_connection_gives_no_body(tmp_path):
    with pytest.raises(ClientDisconnect):
        spool(tmp_path, LARGE, breaks=True)


def test_a_form_must_be_one_whole_file(tmp_path):
    body, headers = form(files={"file": b"a,b\n" * 100})
    with pytest.raises(InvalidInput, match="cut short"):
        spool(tmp_path, body[:-100], headers)
    with pytest.raises(InvalidInput, match="malformed"):
        spool(tmp_path, body.replace(b"Content-Disposition:", b"Content Disposition"), headers)
    with pytest.raises(InvalidInput, match="query string"):
        spool(tmp_path, *form(files={"file": b"a,b\n"}, data={"mode": "replace"}))
