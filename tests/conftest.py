import contextlib
import os
import re
import tempfile
from pathlib import Path

import pytest

from kclone.masking.kernel.engine import engine
from tests.support.memory import MemorySide, plug_in
from tests.support.registry import RegistryDouble
from tests.support.wire import record
from tests.support.world import Side, World
from tests.testbed import containers, jars
from tests.testbed.aws import Moto
from tests.testbed.servers import new_cluster_id, running, testbed_servers

# These servers live for minutes, so the JVM's optimising compiler would cost more time than it saves.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")


def lacking(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


# These start first. Otherwise one process is still waiting for a broker when the others have ended.
LONGEST_FILES = (
    "outages",
    "shop",
    "northwind",
    "chaos",
    "spark",
    "resume",
    "incremental",
    "verdict",
    "scan",
    "docs",
    "growth",
    "vendors",
)

# Each takes a minute or more. `make soak` runs them, and `make test` does not.
SOAKS = re.compile(
    r"every_corpus_schema.*(test_messages|gtfs|metrics.proto)|regex.JSON|outage_of_a_minute|sixty_mib"
    r"|one_to_one_below_a_million|columns_lengths|hand_written_rules|slow_tiered_storage"
    r"|only_look_personal_pass.python-(JSON|PROTOBUF|envelope)"
)


def pytest_addoption(parser):
    parser.addoption("--testbed", action="store_true", help="use the servers of `make testbed` and start none")
    parser.addoption("--quick", action="store_true", help="run only what needs no server")
    parser.addoption("--soak", action="store_true", help="run only the tests that take longest")
    parser.addoption("--one-case", action="store_true", help="run the first case of each test, and no slow test")
    parser.addoption("--kill-points", type=int, default=2, help="how many seeded moments to kill a run at")
    parser.addoption("--engine-seeds", type=int, default=25, help="how many sets of rules to compare the engines on")
    parser.addoption("--link-seeds", type=int, default=12, help="how many random graphs of links to try")
    parser.addoption("--scan-seeds", type=int, default=3, help="how many random jobs to run under scan's rules")
    parser.addoption("--canary-seeds", type=int, default=3, help="how many generated schemas to try in each format")


def pytest_generate_tests(metafunc):
    options = {"kill_point": "--kill-points", "canary_seed": "--canary-seeds", "engine_seed": "--engine-seeds"}
    options |= {"link_seed": "--link-seeds", "scan_seed": "--scan-seeds"}
    for name, option in options.items():
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, range(metafunc.config.getoption(option)))


def pytest_collection_modifyitems(config, items):
    """With --quick, tests marked in_memory get clusters in memory. The others that need a server are left out."""

    def is_quick(item):
        if item.get_closest_marker("brokers"):
            return False
        return item.get_closest_marker("in_memory") or not {"world", "any_world", "sides", "java"} & {
            *item.fixturenames
        }

    chosen = [item for item in items if is_quick(item) or not config.getoption("--quick")]
    chosen = [item for item in chosen if bool(SOAKS.search(item.name)) == config.getoption("--soak")]
    if config.getoption("--one-case"):
        firsts = {(item.path, item.originalname): item for item in reversed(chosen)}
        chosen = [item for item in reversed(firsts.values()) if not item.get_closest_marker("slow")]
    config.hook.pytest_deselected(items=list(set(items).difference(chosen)))
    items[:] = sorted(chosen, key=lambda item: item.path.stem.removeprefix("test_") not in LONGEST_FILES)


@pytest.fixture(scope="session")
def java():
    if not jars.available():
        lacking("this test starts brokers of its own, which needs Java 17 or later and Maven")


@pytest.fixture
def kernel():
    if engine() != "native":
        lacking("the native kernel is not built, which needs Rust, or KCLONE_NATIVE=0 has turned it off")


@pytest.fixture(params=["native", "python"])
def each_engine(request, world):
    if request.param == "native":
        request.getfixturevalue("kernel")
    world.environment["KCLONE_NATIVE"] = "1" if request.param == "native" else "0"
    return request.param


def start_servers(config):
    """The addresses of two clusters and their registries, or None if this machine can run none."""
    if config.getoption("--quick"):
        return None
    if config.getoption("--testbed"):
        addresses = [line.partition("=")[2] for line in (jars.HOME / "env").read_text().split()]
    elif jars.available() or containers.available():
        stack = contextlib.ExitStack()
        config.add_cleanup(stack.close)
        if jars.available():
            servers = testbed_servers(Path(stack.enter_context(tempfile.TemporaryDirectory()))).values()
        else:
            pairs = ((containers.BrokerContainer(new_cluster_id()), containers.ApicurioContainer()) for _ in range(2))
            servers = [server for pair in pairs for server in pair]
        addresses = [server.address for server in stack.enter_context(running(*servers))]
    else:
        return None
    # The target's ids start far from the source's, so a record whose id was not rewritten cannot be read there.
    target = Side(*addresses[2:])
    for number in range(0 if "padding" in target.get("subjects") else 200):
        target.register("padding", record(f"Padding{number}", n="int"))
    return addresses


def pytest_configure_node(node):
    """Parallel test processes share one set of servers."""
    if not hasattr(node.config, "addresses"):
        node.config.addresses = start_servers(node.config)
    node.workerinput["addresses"] = node.config.addresses


@pytest.fixture(scope="session")
def sides(pytestconfig):
    is_worker = hasattr(pytestconfig, "workerinput")
    addresses = pytestconfig.workerinput["addresses"] if is_worker else start_servers(pytestconfig)
    if not addresses:
        lacking("real brokers need Java 17 or later and Maven, or a Docker engine")
    return Side(*addresses[:2]), Side(*addresses[2:])


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    """AWS's S3 and Glue on loopback. Gives the variables that point AWS's libraries at it."""
    with running(Moto(tmp_path_factory.mktemp("aws") / "moto")) as (server,):
        yield server.variables


@pytest.fixture
def registry_double():
    with RegistryDouble() as registry:
        yield registry


@pytest.fixture
def world(request, tmp_path, monkeypatch):
    """With Apicurio as both registries."""
    if request.config.getoption("--quick"):
        with RegistryDouble() as source_registry, RegistryDouble(first_id=101) as target_registry:
            world = World(MemorySide("source", source_registry), MemorySide("target", target_registry), tmp_path)
            world.checks_source = False
            plug_in(monkeypatch, world.source, world.target)
            yield world
        return
    sides = request.getfixturevalue("sides")
    world = World(*sides, tmp_path)
    yield world
    world.source, world.target = sides
    world.clean_up()


@pytest.fixture
def double_world(world, registry_double):
    """With in-process registries, as `source.double` and `target.double`."""
    if isinstance(world.source, MemorySide):
        yield world
        return
    with RegistryDouble(first_id=101) as target_double:
        world.source = Side(world.source.address, registry_double.address)
        world.target = Side(world.target.address, target_double.address)
        world.source.double, world.target.double = registry_double, target_double
        yield world


@pytest.fixture(params=["world", "double_world"], ids=["apicurio", "in-process"])
def any_world(request):
    return request.getfixturevalue(request.param)
