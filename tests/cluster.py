"""Separate API and worker processes that share only a Postgres, each of which a test may kill."""

import signal
from contextlib import ExitStack, closing, contextmanager, suppress

import psutil
import psycopg

from hinsight.storage.migrating import migrate
from tests import services
from tests.postgres import Postgres

AUDIT = """
CREATE TABLE publications (model_id text);
CREATE FUNCTION note_publication() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO publications VALUES (NEW.id); RETURN NEW; END';
CREATE TRIGGER audit AFTER UPDATE OF status ON models
    FOR EACH ROW WHEN (NEW.status = 'ready') EXECUTE FUNCTION note_publication();
"""


class Part:
    """An API or a worker, with a data folder of its own as if it had its own host."""

    def __init__(self, role, log, **settings):
        self.role, self.log, self.settings = role, log, settings | {"port": services.free_port()}
        self.url = f"http://127.0.0.1:{self.settings['port']}"
        self.start()

    def start(self):
        self.process = services.start(self.role, log=self.log, **self.settings)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(signal.SIGCONT)
        self.process.send_signal(how)
        self.process.wait(60)

    def trainer(self):
        with suppress(psutil.Error):
            for child in psutil.Process(self.process.pid).children():
                if "--multiprocessing-fork" in child.cmdline():
                    return child
        return None

    def wait_until_ready(self):
        services.eventually(lambda: services.is_ready(self.url), services.START_SECONDS)


class Cluster:
    def __init__(self, postgres, apis, workers):
        self.postgres, self.database_url, self.apis, self.workers = postgres, postgres.url, apis, workers

    def select(self, sql):
        with self.postgres.connect() as connection:
            return connection.execute(sql).fetchall()

    def published_twice(self):
        return self.select(
            "SELECT model_id FROM publications GROUP BY 1 HAVING count(*) > 1 "
            "UNION SELECT model_id FROM model_chunks GROUP BY 1 HAVING count(DISTINCT attempt) > 1"
        )


@contextmanager
def cluster(apis, workers, log=None, **settings):
    with ExitStack() as stack:
        folder = stack.enter_context(services.scratch_folder())
        postgres = stack.enter_context(closing(Postgres(folder)))
        url = postgres.url
        migrate(url)
        with psycopg.connect(url) as connection:
            connection.execute(AUDIT)
        parts = []
        for number, role in enumerate(["api"] * apis + ["worker"] * workers):
            parts.append(Part(role, log, database_url=url, data_dir=folder / f"host-{number}", **settings))
            stack.callback(parts[-1].stop)
        for api in parts[:apis]:
            api.wait_until_ready()
        yield Cluster(postgres, parts[:apis], parts[apis:])
