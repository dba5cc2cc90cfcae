import pytest

from integration.contracts.rig import ANVIL_ARGS, World
from support.anvil import running_anvil


@pytest.fixture(scope="session")
def shared_world():
    with running_anvil(*ANVIL_ARGS) as node:
        yield World(node)


@pytest.fixture
def world(shared_world):
    shared_world.reset()
    return shared_world


@pytest.fixture
def chain(world):
    return world.chain


@pytest.fixture
def factory(world):
    return world.factory


@pytest.fixture
def wallet(world):
    return world.wallet


@pytest.fixture
def puppet(world):
    return world.puppet


@pytest.fixture
def token(world):
    return world.assets["token"]


@pytest.fixture(params=["coin", "token", "silent token"])
def asset(world, request):
    return world.assets[request.param]
