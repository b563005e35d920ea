"""A private Postgres in the data folder, reached by a Unix socket that only its owner can open."""

import fcntl
import os
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import psutil

from hinsight.storage.postgres_programs import MAJOR_VERSION, ServerPrograms
from hinsight.supervising import Child, Supervisor
from hinsight_core.errors import Conflict, InvalidInput, Unavailable

_USER = "hinsight"
_PORT = 5432
_SOCKET = f".s.PGSQL.{_PORT}"
_PID_FILE = "postmaster.pid"
_LONGEST_SOCKET_PATH = 103
_PATIENCE_SECONDS = 60.0
_LARGEST_LOG = 10 << 20

_SERVER_OPTIONS = {
    "listen_addresses": "",
    "port": _PORT,
    # Relative to the cluster, so that the length of its path does not matter.
    "unix_socket_directories": ".",
    "unix_socket_permissions": "0700",
    "fsync": "on",
    "synchronous_commit": "on",
    "max_connections": 300,
    "max_wal_size": "2GB",
    "log_checkpoints": "off",
    # The default would leave files in /dev/shm after a crash.
    "dynamic_shared_memory_type": "mmap",
}
if sys.platform == "darwin":
    # A plain fsync stops at the drive's cache there.
    _SERVER_OPTIONS["wal_sync_method"] = "fsync_writethrough"


class DataFolderInUse(Conflict):
    """Another process runs the Postgres of this data folder."""


@contextmanager
def embedded_postgres(data_dir: Path) -> Iterator[str]:
    """Run Postgres in `data_dir`, restarting it if it dies, and yield its URL."""
    data_dir = data_dir.expanduser().resolve()
    with _locked(data_dir):
        server = _Server(data_dir)
        server.create_if_missing()
        with _url_of(server.cluster) as url, Supervisor("Postgres", server.start, _PATIENCE_SECONDS):
            yield url


@contextmanager
def shared_embedded_postgres(data_dir: Path) -> Iterator[str]:
    """Yield the URL of the Postgres that another process runs in `data_dir`, or else run it."""
    cluster = _cluster_in(data_dir.expanduser().resolve())
    with ExitStack() as stack:
        while True:
            with suppress(DataFolderInUse):
                url = stack.enter_context(embedded_postgres(data_dir))
                break
            if _is_ready(cluster):
                url = stack.enter_context(_url_of(cluster))
                break
            time.sleep(0.05)
        yield url


def has_embedded_database(data_dir: Path) -> bool:
    return _cluster_in(data_dir.expanduser()).exists()


def _cluster_in(data_dir: Path) -> Path:
    return data_dir / "postgres"


def _pid_file_lines(cluster: Path) -> list[str]:
    try:
        return [line.strip() for line in (cluster / _PID_FILE).read_text(errors="replace").splitlines()]
    except FileNotFoundError:
        return []


def _is_ready(cluster: Path) -> bool:
    return _pid_file_lines(cluster)[-1:] == ["ready"]


@contextmanager
def _locked(data_dir: Path) -> Iterator[None]:
    try:
        data_dir.mkdir(parents=True, exist_ok=True)
        lock = (data_dir / "postgres.lock").open("a")
    except OSError as error:
        raise InvalidInput(
            f"Cannot write to the data folder {data_dir} ({error.strerror}). Choose another with --data-dir."
        ) from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DataFolderInUse(
                f"Another hinsight is using the data folder {data_dir}. Stop it, or choose another with --data-dir."
            ) from None
        yield


@contextmanager
def _url_of(cluster: Path) -> Iterator[str]:
    with ExitStack() as stack:
        host = str(cluster)
        # A socket's path must be short, and drivers read commas and colons as a list of hosts and ports.
        if len(os.fsencode(cluster / _SOCKET)) > _LONGEST_SOCKET_PATH or {",", ":"} & set(host):
            descriptor = os.open(cluster, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            host = f"/proc/{os.getpid()}/fd/{descriptor}"
            if not Path(host).exists():
                raise InvalidInput(f"No socket can be opened in {cluster}. Choose a short, plain path with --data-dir.")
        yield f"postgresql://{_USER}@/postgres?host={quote(host)}&port={_PORT}"


class _Server:
    """The cluster in a data folder whose lock we hold."""

    def __init__(self, data_dir: Path) -> None:
        self.cluster = _cluster_in(data_dir)
        self._log = data_dir / "postgres.log"
        self._programs = ServerPrograms.prepare(data_dir)

    def create_if_missing(self) -> None:
        if not self.cluster.exists():
            self._create()
        self._programs.make_private_folder(self.cluster)
        version_file = self.cluster / "PG_VERSION"
        if not version_file.exists():
            raise InvalidInput(f"{self.cluster} is not a database. Choose another data folder with --data-dir.")
        version = version_file.read_text().strip()
        if version != MAJOR_VERSION:
            raise Conflict(
                f"{self.cluster} was made by Postgres {version}, and this release runs {MAJOR_VERSION}. "
                "Run `hinsight backup` with the release that made it, then `hinsight restore` into a new data folder."
            )

    def start(self) -> Child:
        crashed = self._clear_predecessor()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (child := self._try_to_start()):
            # The sessions of a killed server hold its shared memory until they notice that it has gone.
            if not (crashed and "still in use" in self._log_tail() and time.monotonic() < deadline):
                raise self._failure("start")
            time.sleep(0.2)
        return child

    def _create(self) -> None:
        # Built aside, so that an interrupted first start leaves no half-made cluster.
        draft = self.cluster.with_name(f"postgres-draft-{os.getpid()}")
        for abandoned in draft.parent.glob("postgres-draft-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        self._programs.make_private_folder(draft)
        arguments = [f"--pgdata={draft}", f"--username={_USER}", "--auth-local=trust", "--auth-host=reject"]
        arguments += ["--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        with self._open_log() as log, self._programs.start("initdb", arguments, log) as initdb:
            if initdb.wait() != 0:
                raise self._failure("create its database")
        draft.rename(self.cluster)

    def _try_to_start(self) -> Child | None:
        options = [f"--{name}={value}" for name, value in _SERVER_OPTIONS.items()]
        with self._open_log() as log:
            # SIGINT is the fast shutdown, which does not wait for idle sessions.
            child = Child(self._programs.start("postgres", ["-D", str(self.cluster), *options], log), signal.SIGINT)
        try:
            # No deadline: recovery after a crash takes as long as it takes.
            while child.process.poll() is None:
                if _is_ready(self.cluster):
                    return child
                time.sleep(0.005)
        except BaseException:
            child.stop(_PATIENCE_SECONDS)
            raise
        child.kill()
        return None

    def _clear_predecessor(self) -> bool:
        """Stop a server that outlived its parent, and say whether one ended without tidying up."""
        lines = _pid_file_lines(self.cluster)
        with suppress(psutil.Error, IndexError, ValueError):
            process = psutil.Process(int(lines[0]))
            # After a reboot the number may belong to anything.
            if process.cmdline()[1:3] == ["-D", str(self.cluster)]:
                process.send_signal(signal.SIGINT)
                while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.01)
        # Postgres would take a reused or unreaped process number in these for a live server.
        (self.cluster / _PID_FILE).unlink(missing_ok=True)
        (self.cluster / f"{_SOCKET}.lock").unlink(missing_ok=True)
        return bool(lines)

    def _open_log(self) -> BinaryIO:
        if self._log.exists() and self._log.stat().st_size > _LARGEST_LOG:
            self._log.replace(self._log.with_suffix(".log.old"))
        # Failed statements are logged, and may quote users' data.
        self._log.touch(mode=0o600)
        return self._log.open("ab")

    def _log_tail(self) -> str:
        return "\n".join(self._log.read_text(errors="replace").splitlines()[-5:])

    def _failure(self, action: str) -> Unavailable:
        return Unavailable(f"Postgres could not {action}. The end of {self._log} says:\n{self._log_tail()}")
