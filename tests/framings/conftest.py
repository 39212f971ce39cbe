import contextlib

import pytest

from tests.framings.apicurio3 import Apicurio3
from tests.framings.peers import Apicurio, Confluent, Glue, Java, Serializing
from tests.support.world import Side


@pytest.fixture(scope="package")
def jvms(java, moto, tmp_path_factory):
    with contextlib.closing(Java(tmp_path_factory.mktemp("java"), moto)) as jvms:
        yield jvms


@pytest.fixture
def peer(world, jvms, moto):
    """Gives a side a registry of that vendor, and gives the application that uses it."""
    world.environment |= moto
    world.checks_source = False  # the check knows only Confluent's API

    def make(name, vendor, **settings):
        side, is_source = getattr(world, name), name == "source"
        if vendor == "glue":  # moto's regions share nothing
            made = Glue(jvms, "us-east-1" if is_source else "eu-west-1", world.topic, **settings)
            stack.callback(made.client.delete_registry, RegistryId={"RegistryName": made.name})  # a region holds ten
        elif vendor == "apicurio-2":
            made = Apicurio(jvms, side.registry.replace("ccompat/v6", "registry/v2"), **settings)
        elif vendor == "apicurio-3":
            made = Apicurio(jvms, stack.enter_context(Apicurio3(1 if is_source else 101)).address, **settings)
        else:
            made = Confluent(Side(side.address, stack.enter_context(Serializing(1 if is_source else 101)).address))
        setattr(world, name, Side(side.address, made.url))
        return made

    with contextlib.ExitStack() as stack:
        yield make
