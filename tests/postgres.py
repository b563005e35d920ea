"""A Postgres that a test may pause, rewind and fail over. Its URL names two hosts, as one with a standby would."""

import shutil
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import quote

import psutil
import psycopg

from hinsight.storage.embedded import embedded_postgres
from hinsight.storage.postgres_programs import bundled_program
from tests.services import eventually


class Postgres:
    def __init__(self, folder):
        self.primary, self.spare, self.snapshot = (folder / name for name in ("one", "two", "snapshot"))
        hosts = ",".join(str(each / "postgres") for each in (self.primary, self.spare))
        self.url = f"postgresql://hinsight@/postgres?host={quote(hosts)}&target_session_attrs=read-write"
        self._running = {self.primary: ExitStack(), self.spare: ExitStack()}
        self._start(self.primary)

    def close(self):
        for stack in self._running.values():
            stack.close()

    def process(self):
        with suppress(StopIteration, OSError, ValueError, psutil.Error):
            pid = int((self.primary / "postgres" / "postmaster.pid").read_text().partition("\n")[0])
            return next(child for child in psutil.Process().children() if child.pid == pid)
        return None

    def connect(self):
        """Waits for a server that is starting."""

        def attempt():
            with suppress(psycopg.OperationalError):
                return psycopg.connect(self._own_url, autocommit=True)

        return eventually(attempt)

    @contextmanager
    def paused(self):
        self.connect().close()
        server = self.process()
        server.suspend()
        stopped = [server, *server.children()]
        try:
            for process in stopped:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in stopped:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    @contextmanager
    def stopped(self):
        self._running[self.primary].close()
        try:
            yield
        finally:
            self._start(self.primary)

    @contextmanager
    def rewound(self):
        """What is committed within the block is lost at its end."""
        self._copy_to(self.snapshot)
        yield
        with self.stopped():
            shutil.rmtree(self.primary / "postgres")
            (self.snapshot / "postgres").rename(self.primary / "postgres")

    def demote(self):
        """Leave the primary running, with its sessions open, but read-only."""
        with self.connect() as connection:
            connection.execute("ALTER SYSTEM SET default_transaction_read_only = on")
            connection.execute("SELECT pg_reload_conf()")

        def is_read_only():
            with self.connect() as connection:
                return connection.execute("SHOW transaction_read_only").fetchone() == ("on",)

        eventually(is_read_only)
        with self.connect() as connection:
            (now,) = connection.execute("SELECT now()").fetchone()
            older = "SELECT 1 FROM pg_stat_activity WHERE xact_start < %s AND backend_type = 'client backend'"
            eventually(lambda: not connection.execute(older, [now]).fetchone())

    def promote(self):
        """Start a new primary that has all that the demoted one has."""
        self._running[self.spare].close()
        self._copy_to(self.spare)
        (self.spare / "postgres" / "postgresql.auto.conf").write_text("")
        self.primary, self.spare = self.spare, self.primary
        self._start(self.primary)

    def _start(self, folder):
        self._own_url = self._running[folder].enter_context(embedded_postgres(folder))

    def _copy_to(self, folder):
        self.connect().close()
        shutil.rmtree(folder / "postgres", ignore_errors=True)
        folder.mkdir(exist_ok=True)
        options = [f"--dbname={self._own_url}", f"--pgdata={folder / 'postgres'}", "--checkpoint=fast", "--no-sync"]
        subprocess.run([bundled_program("pg_basebackup"), *options], check=True, capture_output=True)
