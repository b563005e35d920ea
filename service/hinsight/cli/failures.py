"""A failure as one message and an exit code."""

import sys
from enum import IntEnum

from hinsight.client import ClientError, ServiceError, ServiceUnreachable, TrainingError
from hinsight.client.progress import printable
from hinsight_core.errors import HinsightError


class Exit(IntEnum):
    FAILED = 1
    BAD_INPUT = 2
    NOT_FOUND = 3
    CONFLICT = 4
    NOT_ALLOWED = 5
    UNAVAILABLE = 6
    TRAINING_FAILED = 7


_EXIT_OF_STATUS = {
    **dict.fromkeys((400, 413, 422), Exit.BAD_INPUT),
    **dict.fromkeys((401, 403), Exit.NOT_ALLOWED),
    404: Exit.NOT_FOUND,
    409: Exit.CONFLICT,
    **dict.fromkeys((429, 502, 503, 504), Exit.UNAVAILABLE),
}


def report(error: Exception) -> Exit:
    """Print what went wrong. An error that was not foreseen is raised again, to keep its traceback."""
    message = str(error)
    match error:
        case ServiceError():
            code = _EXIT_OF_STATUS.get(error.status, Exit.FAILED)
        case ServiceUnreachable():
            code = Exit.UNAVAILABLE
        case TrainingError():
            code = Exit.TRAINING_FAILED
        case OSError(filename=filename) if filename:
            code, message = Exit.BAD_INPUT, f"{filename}: {error.strerror}."
        case HinsightError() | ClientError() | OSError():
            code = Exit.FAILED
        case _:
            raise error
    print("hinsight:", "\n".join(map(printable, message.expandtabs().splitlines())), file=sys.stderr)
    return code
