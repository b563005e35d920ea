"""Starting and stopping the service's processes, in order."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from http.client import HTTPConnection, HTTPException

from pydantic import ValidationError
from pydantic_settings import SettingsError

from hinsight.cluster import check_cluster
from hinsight.processes import prepare_process
from hinsight.settings import Settings
from hinsight.storage.embedded import embedded_postgres, shared_embedded_postgres
from hinsight.supervising import Child, Supervisor
from hinsight_core.errors import InvalidInput, Unavailable

_DRAIN_SECONDS = 45.0
_PORT_PATIENCE_SECONDS = 1.0
_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def load_settings(**options: object) -> Settings:
    """Lay the options that were given over the environment, where child processes find them too."""
    os.environ.update({f"HINSIGHT_{name.upper()}": str(value) for name, value in options.items() if value is not None})
    try:
        settings = Settings()
    except ValidationError as error:
        # Without the values, which may be keys or passwords.
        faults = (": ".join([*map(str, fault["loc"][:1]), fault["msg"]]) for fault in error.errors())
        raise InvalidInput(f"Correct these options or HINSIGHT_ variables. {'; '.join(faults)}") from None
    except SettingsError:
        raise InvalidInput('Write HINSIGHT_KEYS as JSON, such as [{"key": "...", "access": "read"}].') from None
    prepare_process(settings)
    return settings


@contextmanager
def database(settings: Settings) -> Iterator[str]:
    """Yield the URL of the external database, or else of the embedded one, which is started if need be."""
    import psycopg

    from hinsight.storage.database import OUTAGES, cause_of

    try:
        psycopg.conninfo.conninfo_to_dict(settings.database_url or "")
    except psycopg.ProgrammingError:
        # The driver's own message quotes the URL, with its password.
        raise InvalidInput("Write HINSIGHT_DATABASE_URL as postgresql://USER:PASSWORD@HOST/DATABASE.") from None
    external = settings.database_url
    with nullcontext(external) if external else shared_embedded_postgres(settings.data_dir) as url:
        try:
            yield url
        except OUTAGES as error:
            advice = "; check HINSIGHT_DATABASE_URL" if external else ""
            raise Unavailable(f"Cannot reach the database{advice}. {cause_of(error)}") from error


@contextmanager
def migrated_database(settings: Settings) -> Iterator[Settings]:
    """Yield settings that name a database with up-to-date tables."""
    from hinsight.storage.migrating import migrate

    with database(settings) as url:
        migrate(url)
        yield load_settings(database_url=url)


@contextmanager
def whole_service(settings: Settings) -> Iterator[str]:
    """Run Postgres, a worker and the API, and yield the API's URL once it is ready. They stop in reverse order."""
    settings.check_exposure()
    check_cluster(settings)
    settings = load_settings(port=_free_port(settings.host, settings.port))
    with ExitStack() as stack:
        url = settings.database_url or stack.enter_context(embedded_postgres(settings.data_dir))
        parts = [stack.enter_context(_supervised(command, url)) for command in ("worker", "api")]
        host = _LOOPBACK_OF.get(settings.host, settings.host)
        while not _is_ready(host, settings.port):
            for part in parts:
                if part.has_failed:
                    raise Unavailable(f"`{part.name}` could not start. Its own message is above.")
            time.sleep(0.05)
        yield f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"


@contextmanager
def until_stopped() -> Iterator[None]:
    """Leave the block quietly on Ctrl-C, SIGTERM or a hang-up. A second signal cuts short the wait for a drain."""
    last_signal = -float("inf")

    def interrupt(*_: object) -> None:
        nonlocal last_signal
        # One Ctrl-C can arrive twice: from the terminal, and passed on by the program that started us.
        if time.monotonic() - last_signal > 1:
            last_signal = time.monotonic()
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, interrupt)
    with suppress(KeyboardInterrupt):
        yield


def wait_for_ever() -> None:
    # In short sleeps, because a signal that another thread receives does not wake this one.
    while True:
        time.sleep(0.2)


def _supervised(command: str, database_url: str) -> Supervisor:
    def start() -> Child:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hinsight.cli", command],
            stdin=subprocess.DEVNULL,
            env=os.environ | {"HINSIGHT_DATABASE_URL": database_url},
            start_new_session=True,
        )
        return Child(process, signal.SIGTERM)

    return Supervisor(f"hinsight {command}", start, _DRAIN_SECONDS)


def _free_port(host: str, port: int) -> int:
    """Refuse a port that is taken, lest its present owner's answers pass for ours. Port 0 asks for any."""
    # The API of a `serve` that was just killed takes a moment to let go.
    deadline = time.monotonic() + _PORT_PATIENCE_SECONDS
    while True:
        try:
            with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
                return int(probe.getsockname()[1])
        except OSError as error:
            if time.monotonic() > deadline:
                raise InvalidInput(
                    f"Cannot listen on {host}, port {port}: {error.strerror}. "
                    "Choose another with --port (PORT= for make) or --host."
                ) from error
            time.sleep(0.05)


def _is_ready(host: str, port: int) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(host, port, timeout=1)) as connection:
        connection.request("GET", "/health/ready")
        return connection.getresponse().status == 200
    return False
