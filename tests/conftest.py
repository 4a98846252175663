import pytest
from hypothesis import HealthCheck, settings

from tests.support.processes import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server.api


@pytest.fixture(params=["default", "fast", "plain"], scope="session")
def preset(request):
    return request.param
