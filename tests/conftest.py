import pytest
from hypothesis import HealthCheck, settings

from tests.support.processes import Server, Worker
from tests.support.services import Postgres, Redis

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=4, help="processes that the fault test kills")


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def deployed(postgres):
    """The settings of a new, empty deployment on Postgres and Redis."""
    with Redis() as redis:
        yield {"RHYME_DATABASE_URL": postgres.new_database(), "RHYME_REDIS_URL": redis.url}


@pytest.fixture(scope="session")
def sqlite_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="session")
def sqlite_api(sqlite_folder):
    """For behaviour in which the database has no part."""
    with Server(sqlite_folder) as server:
        yield server.api


@pytest.fixture(scope="session")
def postgres_api(postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with Redis() as redis:
        settings = {"RHYME_DATABASE_URL": postgres.new_database(), "RHYME_REDIS_URL": redis.url}
        with Worker(folder, **settings), Server(folder, **settings) as server:
            yield server.api


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def api(request):
    return request.getfixturevalue(f"{request.param}_api")


@pytest.fixture(params=["default", "fast", "plain"], scope="module")
def preset(request):
    return request.param
