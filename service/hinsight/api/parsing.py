"""Read a request's query string or JSON body into a model."""

from typing import Any, get_args, get_origin
from urllib.parse import parse_qsl

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request

from hinsight.api import problems
from hinsight_core.errors import InvalidInput, TooLarge, listing

MOST_BODY_BYTES = 16 << 20
_INLINE_BODY_BYTES = 64 << 10


def _holds_list(annotation: Any) -> bool:
    return get_origin(annotation) in (list, tuple, set, frozenset) or any(map(_holds_list, get_args(annotation)))


class QueryReader:
    def __init__(self, model: type[BaseModel]) -> None:
        self.model = model
        self.lists = {name for name, field in model.model_fields.items() if _holds_list(field.annotation)}

    def __call__(self, query_string: bytes) -> BaseModel:
        values: dict[str, Any] = {}
        try:
            pairs = parse_qsl(query_string.decode(), keep_blank_values=True, errors="strict")
        except UnicodeDecodeError:
            raise InvalidInput("The query string is not UTF-8; percent-encode text as UTF-8.") from None
        for name, value in pairs:
            if name in self.lists:
                values.setdefault(name, []).append(value)
            elif values.setdefault(name, value) != value:
                raise InvalidInput(f"Give the parameter {name[:80]!r} once. Only these repeat: {listing(self.lists)}.")
        try:
            return self.model.model_validate(values)
        except ValidationError as error:
            raise problems.invalid_input(error, self.model, "parameter") from None


async def read_json(request: Request, model: type[BaseModel]) -> BaseModel:
    body = bytearray()
    _check_size(int(request.headers.get("content-length", 0)))
    try:
        async for part in request.stream():
            body += part
            _check_size(len(body))
    except ClientDisconnect:
        raise InvalidInput("The connection broke before the body ended.") from None
    try:
        if len(body) > _INLINE_BODY_BYTES:
            return await run_in_threadpool(model.model_validate_json, body)
        return model.model_validate_json(body.strip() or b"{}")
    except ValidationError as error:
        raise problems.invalid_input(error, model, "field") from None


def _check_size(size: int) -> None:
    if size > MOST_BODY_BYTES:
        raise TooLarge(f"The body is larger than {MOST_BODY_BYTES >> 20} MiB; send it in smaller batches.")
