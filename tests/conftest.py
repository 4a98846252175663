from contextlib import ExitStack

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


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def api(request, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("server"), {}
    with ExitStack() as running:
        if request.param == "postgres":
            settings["RHYME_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
            settings["RHYME_REDIS_URL"] = running.enter_context(Redis()).url
            running.enter_context(Worker(folder, **settings))
        yield running.enter_context(Server(folder, **settings)).api


@pytest.fixture(params=["default", "fast", "plain"], scope="module")
def preset(request):
    return request.param
