"""Read a request's query string or JSON body into a model."""

from contextlib import AsyncExitStack
from typing import Any, get_args, get_origin
from urllib.parse import unquote_to_bytes

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from hinsight.api.memory import SMALL_BYTES, Allowance
from hinsight.serving.describing import invalid_input
from hinsight_core.errors import InvalidInput, TooLarge, listing

MOST_BODY_BYTES = 16 << 20


def _holds_list(annotation: Any) -> bool:
    return get_origin(annotation) in (list, tuple, set, frozenset) or any(map(_holds_list, get_args(annotation)))


class QueryReader:
    def __init__(self, model: type[BaseModel]) -> None:
        self.model = model
        self.lists = {name for name, field in model.model_fields.items() if _holds_list(field.annotation)}

    def __call__(self, request: Request) -> BaseModel:
        values: dict[str, Any] = {}
        for name, value in request.query_params.multi_items():
            if "\N{REPLACEMENT CHARACTER}" in value:
                _check_utf8(request.scope["query_string"])
            if name in self.lists:
                values.setdefault(name, []).append(value)
            elif values.setdefault(name, value) != value:
                raise InvalidInput(f"Give the parameter {name[:80]!r} once. Only these repeat: {listing(self.lists)}.")
        try:
            return self.model.model_validate(values)
        except ValidationError as error:
            raise invalid_input(error, self.model, "parameter") from None


def _check_utf8(query_string: bytes) -> None:
    try:
        unquote_to_bytes(query_string).decode()
    except UnicodeDecodeError:
        raise InvalidInput("The query string is not UTF-8; percent-encode text as UTF-8.") from None


async def read_json(request: Request, model: type[BaseModel], allowance: Allowance, held: AsyncExitStack) -> BaseModel:
    """A large body counts against `allowance` until `held` closes."""
    body, declared = bytearray(), int(request.headers.get("content-length", 0))
    _check_size(declared)
    async for part in request.stream():
        if len(body) <= SMALL_BYTES < len(body) + len(part):
            await held.enter_async_context(allowance.held(declared or MOST_BODY_BYTES))
        body += part
        _check_size(len(body))
    try:
        if len(body) > SMALL_BYTES:
            return await run_in_threadpool(model.model_validate_json, body)
        return model.model_validate_json(body.strip() or b"{}")
    except ValidationError as error:
        raise invalid_input(error, model, "field") from None


def _check_size(size: int) -> None:
    if size > MOST_BODY_BYTES:
        raise TooLarge(f"The body is larger than {MOST_BODY_BYTES >> 20} MiB; send it in smaller batches.")
