import uuid

import pytest

from tests.conftest import lacking
from tests.connect.shop import Shop
from tests.support.world import Side
from tests.testbed.connect import Connect, Postgres, compiled, postgres_programs
from tests.testbed.servers import Broker, running


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shop")


@pytest.fixture(scope="module")
def classpath(java, folder):
    return compiled(folder)


@pytest.fixture(scope="module")
def servers(sides, classpath, folder):
    """On brokers of its own, since Connect and Streams leave groups and topics on them."""
    if not postgres_programs():
        lacking("this test needs Postgres: install Debian's postgresql package")
    with running(Broker(folder / "source"), Broker(folder / "target"), Postgres(folder / "postgres")) as started:
        source, target = (Side(broker.address, side.registry) for broker, side in zip(started, sides, strict=False))
        workers = (Connect(folder / name, side.address, classpath) for name, side in (("in", source), ("out", target)))
        with running(*workers) as (capture, load):
            yield Shop(f"s{uuid.uuid4().hex[:8]}", source, target, started[2], capture, load)
