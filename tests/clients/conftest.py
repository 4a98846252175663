import pytest

from tests.support.processes import Server


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path, RHYME_API_KEY="key") as server:
        yield server
