"""What a call in this process shares with one over HTTP: its checks, its errors and its progress."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import orjson
from pydantic import BaseModel, ValidationError

from hinsight.api.problems import problem_of
from hinsight.client import replies
from hinsight.client.connection import to_json
from hinsight.client.errors import ServiceError, TrainingError
from hinsight.client.progress import training_bar
from hinsight.serving.describing import invalid_input
from hinsight_core.errors import HinsightError, TrainingFailed
from hinsight_core.progress import Training, finish

Options = TypeVar("Options", bound=BaseModel)
Result = TypeVar("Result")

OnProgress = Callable[[replies.Progress], object]


@contextmanager
def client_errors() -> Iterator[None]:
    """Raise what the client would, so that a program can move between a notebook and a service."""
    try:
        yield
    except TrainingFailed as error:
        raise TrainingError(str(error)) from None
    except HinsightError as error:
        reply = problem_of(error)
        raise ServiceError(str(error), reply.status_code, orjson.loads(bytes(reply.body))) from None


def checked(kind: type[Options], options: Mapping[str, Any]) -> Options:
    try:
        return kind.model_validate_json(to_json(options))
    except ValidationError as error:
        raise invalid_input(error, kind, "option") from None


def shown(training: Training[Result], progress: bool | OnProgress) -> Result:
    """Run `training`. True shows a bar, or a line for each stage where there is no terminal."""
    if progress is True:
        with training_bar() as update:
            return shown(training, update)
    return finish(training, lambda step: progress and progress(cast(replies.Progress, step._asdict())))
