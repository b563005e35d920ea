import pytest
from hypothesis import HealthCheck, settings

from tests import services
from tests.graphs import planted_edges

# Seeded, and with no deadline: the first example of a test may compile kernels.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def postgres_url():
    from hinsight.storage.embedded import embedded_postgres

    with services.scratch_folder() as folder, embedded_postgres(folder / "data") as url:
        yield url


@pytest.fixture
def database_url(postgres_url):
    """An empty database with hinsight's tables."""
    from hinsight.storage.migrating import migrate

    url = services.new_database(postgres_url)
    migrate(url)
    return url


@pytest.fixture(scope="session")
def service_url(postgres_url):
    with services.service(database_url=services.new_database(postgres_url)) as url:
        yield url


@pytest.fixture
def graph(service_url):
    """A graph that does not exist yet."""
    return services.GraphApi(service_url)


@pytest.fixture(scope="session")
def shop(service_url):
    """A trained graph with planted groups. Tests only read it."""
    api = services.GraphApi(service_url)
    api.upload(planted_edges())
    api.train()
    return api
