import pytest

from hinsight.formats.edges import read_edges
from hinsight.formats.limits import Limits
from hinsight.formats.options import EdgeOptions
from hinsight.operations import models as operations
from hinsight.operations import training, upkeep, writes
from hinsight.operations.scoring import Scorekeeper
from hinsight.settings import Settings
from hinsight.storage import graphs, models
from hinsight.storage.database import open_engine
from hinsight.storage.model_cache import ModelCache
from hinsight_core.model.request import TrainingRequest
from tests.services import edge_csv

QUICK = TrainingRequest(hin2vec={"dimensions": 8}, prep=None, links=None, threads=1)


class Store:
    """One graph in a real database, with no API or worker: the test plays their parts, in the order that it likes."""

    def __init__(self, engine, settings, name="shop"):
        self.engine, self.settings, self.name, self.cache = engine, settings, name, ModelCache(settings.data_dir)
        self.scorekeeper = Scorekeeper(engine, self.cache, 8)

    def call(self, function, *arguments, **options):
        with self.engine.begin() as connection:
            return function(connection, *arguments, **options)

    def graph(self):
        return self.call(graphs.get, self.name)

    def models(self):
        return self.call(models.of_graph, self.graph().id)

    def write(self, edges, deleting=False, **options):
        def read(schema):
            return read_edges(edge_csv(edges), EdgeOptions(**{"mutual": ["*"], **options}), schema, Limits(), deleting)

        return writes.commit(self.engine, self.name, writes.prepare(self.call(graphs.find, self.name), read))

    def erase(self, *nodes):
        return writes.erase(self.engine, self.name, nodes, self.settings.purge_seconds)

    def queue(self, request=QUICK):
        return operations.queue(self.engine, self.name, request, self.settings, defaults=True)

    def claim(self, model):
        return self.call(models.claim, model.id)

    def finish(self, claimed):
        training.train_and_publish(self.engine, self.settings, claimed, lambda _: None)
        return self.call(models.find, claimed.id)

    def train(self, request=QUICK):
        return self.finish(self.claim(self.queue(request)))

    def tend(self):
        self.call(graphs.change, self.graph().id, count_after=graphs.in_seconds(0))
        upkeep.maintain(self.engine, self.settings, self.scorekeeper, self.graph())


@pytest.fixture
def store(database_url, tmp_path):
    engine = open_engine(database_url)
    yield Store(engine, Settings(data_dir=tmp_path, fresh_edges=20, kept_models=2, queued_models=3))
    engine.dispose()
