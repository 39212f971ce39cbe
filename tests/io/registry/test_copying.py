"""Schemas reach the target registry whole, once, and in order."""

import json

import httpx
import pytest

from kclone.io.registry import transport
from kclone.limits import MAX_REFERENCE_DEPTH
from tests.support.masking import pseudonym
from tests.support.registry import RegistryWithContexts
from tests.support.wire import frame, json_object, record, to_avro, to_json
from tests.support.world import USER, Side

USER_2 = USER | {"fields": [*USER["fields"], {"name": "age", "type": "int", "default": 0}]}
ANN = {"id": 1, "email": "ann", "phone": None}


def versions(side, subject):
    numbers = side.get(f"subjects/{subject}/versions")
    return [json.loads(side.get(f"subjects/{subject}/versions/{number}")["schema"]) for number in numbers]


def demand_backward(side, subject):
    httpx.put(f"{side.registry}/config/{subject}", json={"compatibility": "BACKWARD"}).raise_for_status()


def test_references_come_first_and_point_at_the_targets_versions(any_world):
    world, space = any_world, any_world.topic
    address, order, invoice = (f"{space}.{name}" for name in ("Address", "Order", "Invoice"))
    world.target.register(address, record(address, unrelated="int"))
    world.source.register(address, record(address, line="string"))
    for name in (order, invoice):
        world.source.register(name, record(name, to=address), references=[(address, address, 1)])
    both = [(name, name, 1) for name in (order, invoice)]
    root_id = world.source.register(f"{space}-value", record(f"{space}.Root", a=order, b=invoice), references=both)
    union_id = world.source.register(f"{space}u-value", [order, invoice], references=both)
    line = to_avro("string", "1 High St")
    world.source.produce(space, [frame(root_id, line + line)])
    world.source.produce(f"{space}u", [frame(union_id, b"\2" + line)])
    assert world.run("**.line redact").code == 0
    assert world.target.get(f"subjects/{order}/versions/1")["references"][0]["version"] == 2
    assert world.target.avro(space) == [{name: {"to": {"line": "***"}} for name in "ab"}]
    assert world.target.avro(f"{space}u") == [{"to": {"line": "***"}}]


def test_json_and_protobuf_references(any_world):
    world, name = any_world, any_world.topic
    world.source.register(f"{name}.json", json_object(line="string", **{name: "null"}), "JSON")
    root = json_object(to={"$ref": f"{name}.json"})
    json_id = world.source.register(f"{name}j-value", root, "JSON", [(f"{name}.json", f"{name}.json", 1)])
    world.source.produce(f"{name}j", [frame(json_id, to_json({"to": {"line": "abc"}}))])
    file = f"{name}.proto"
    world.source.register(file, f'syntax = "proto3"; message A{name} {{ string line = 1; }}', "PROTOBUF")
    text = f'syntax = "proto3"; import "{file}"; message R {{ A{name} to = 1; }}'
    proto_id = world.source.register(f"{name}p-value", text, "PROTOBUF", [(file, file, 1)])
    world.source.produce(f"{name}p", [frame(proto_id, b"\0\n\x05\n\x03abc")])
    assert world.run("to.line redact").code == 0
    for topic, body in ((f"{name}j", b'{"to":{"line":"***"}}'), (f"{name}p", b"\0\n\x05\n\x03***")):
        stored = world.target.get(f"subjects/{topic}-value/versions/1")
        assert world.target.values(topic) == [frame(stored["id"], body)]
        assert len(stored["references"]) == 1


def test_one_schema_in_two_topics_and_a_second_run_adds_no_version(any_world):
    world = any_world
    topics = [f"{world.topic}{letter}" for letter in "ab"]
    for topic in topics:
        world.users(topic=topic)
    for _ in range(2):
        assert world.run("email hash").code == 0
        for topic in topics:
            assert versions(world.target, f"{topic}-value") == [USER]
            assert len(world.target.avro(topic)) == 3
        for future in world.target.admin.delete_topics(topics).values():
            future.result()
        world.target.await_absence(topics)


def mid_run_schema(world):
    """A record that the sample misses, under a subject that nothing ties to the topic."""
    schema_id, late = world.users(50), record("Late", email="string")
    late_id = world.source.register("elsewhere", late)
    late_record = frame(late_id, to_avro(late, {"email": "late@example.org"}))
    world.source.produce(world.topic, [late_record, *(world.user(schema_id, number) for number in range(50))])
    return late_id


def test_a_schema_that_turns_up_in_mid_run(double_world):
    mid_run_schema(double_world)
    assert double_world.run("email hash", "--sample", "4").code == 0
    assert double_world.target.avro(double_world.topic)[50] == {"email": pseudonym("late@example.org")}


def test_an_outage_is_not_a_bad_record(double_world, monkeypatch):
    world, late_id = double_world, mid_run_schema(double_world)
    monkeypatch.setattr(transport, "RETRY_SECONDS", 1)
    world.source.double.fault = lambda _, path: path == f"schemas/ids/{late_id}" and (503, {})
    assert world.run("email hash", "--sample", "4").code == 1
    result = world.run("email hash", "--sample", "4", "--guard", "off")
    assert (result.code, result.topic["rejected"]) == (1, 0)
    assert "the source registry" in result.err
    assert world.source.double.requests.count(("GET", f"schemas/ids/{late_id}")) > 2
    assert not any(b"example.org" in value for value in world.target.values(world.topic))


def test_passing_faults_of_both_registries_end_in_a_whole_copy(double_world):
    world = double_world
    mid_run_schema(world)
    seen, world.checks_source = set(), False

    def fail_each_request_once(method, path):
        if (method, path) in seen:
            return None
        seen.add((method, path))
        return [(429, {}), (500, {})][len(seen) % 3]  # the IndexError drops the connection

    world.source.double.fault = world.target.double.fault = fail_each_request_once
    assert world.run("email hash", "--sample", "4").topic["copied"] == 101
    assert len(seen) > 9


def test_versions_are_registered_in_the_sources_order(any_world):
    world, subject = any_world, f"{any_world.topic}-value"
    first, second = (world.source.register(subject, schema) for schema in (USER, USER_2))
    world.source.produce(world.topic, [frame(second, to_avro(USER_2, ANN)), frame(first, to_avro(USER, ANN))])
    if "ccompat" in world.target.registry:
        world.target.register(subject, USER)
        demand_backward(world.target, subject)
    assert world.run("email hash").code == 0
    assert versions(world.target, subject) == [USER, USER_2]
    assert ["age" in user for user in world.target.avro(world.topic)] == [True, False]


def test_a_conflict_is_reported_before_any_topic_is_touched(world):
    world.users()
    world.target.register(f"{world.topic}-value", record("User", id="string"))
    demand_backward(world.target, f"{world.topic}-value")
    result = world.run("email hash")
    assert (result.code, result.codes) == (3, ["error schema-incompatible"])
    assert world.topic not in world.target.topics


@pytest.mark.parametrize("passes", [True, False])
def test_a_write_that_collides_with_another_is_tried_again(double_world, passes):
    world, collision = double_world, (409, {"error_code": 0, "message": "That artifact already exists."})
    replies = iter([collision] * (2 if passes else 100))
    world.users()
    world.target.double.fault = lambda method, path: (
        (method, path) == ("POST", f"subjects/{world.topic}-value/versions") and next(replies, None)
    )
    result = world.run("email hash")
    if passes:
        assert (result.code, versions(world.target, f"{world.topic}-value")) == (0, [USER])
    else:
        assert result.code == 1
        assert "That artifact already exists." in result.err


def test_a_read_only_target_registry(double_world):
    double_world.users()
    double_world.target.double.mode = "READONLY"
    assert double_world.preflight("email hash").codes == ["error schema-refused"]


@pytest.mark.parametrize("in_use", [True, False])
def test_a_deleted_version_is_copied_only_if_a_record_has_it(double_world, in_use):
    world, subject = double_world, f"{double_world.topic}-value"
    first, second = (world.source.register(subject, schema) for schema in (USER, USER_2))
    world.source.double.soft_deleted.add((subject, 1))
    world.source.produce(
        world.topic, [frame(second, to_avro(USER_2, ANN)), *[frame(first, to_avro(USER, ANN))] * in_use]
    )
    assert world.run("email hash").code == 0
    assert versions(world.target, subject) == [USER] * in_use + [USER_2]


@pytest.mark.parametrize("has_pages", [True, False])
def test_a_registry_that_caps_its_lists(double_world, has_pages):
    world = double_world
    for number in range(250):
        world.source.double.register(f"other{number}", {"schema": '"string"'})
    world.source.double.page_size, world.source.double.has_pages = 100, has_pages
    world.users(0)
    assert world.preflight("email hash").topic["rules"][0]["fields"] == ["email"]


def test_one_registry_for_both_sides(any_world):
    world = any_world
    schema_id, shared = world.users(), ("--target-registry", world.source.registry)
    assert world.preflight("email hash into=x; email keep", *shared).codes == ["error schema-same-subject"]
    assert world.run("email hash", *shared).topic["schema_ids"] == {str(schema_id): schema_id}


@pytest.mark.parametrize("target_context", [".", ".test"])
def test_schemas_go_from_the_sources_context_to_the_targets(world, target_context):
    with RegistryWithContexts(".prod", ".test") as registry:
        world.source = Side(world.source.address, f"{registry.address}/contexts/.prod")
        path = "" if target_context == "." else f"/contexts/{target_context}"
        world.target = Side(world.target.address, registry.address + path)
        registry.contexts[target_context].register("other", {"schema": '"string"'})
        world.users(1)
        assert world.run("email hash", "--verify").topic["schema_ids"] == {"1": 2}
        assert list(registry.contexts[target_context].subjects) == ["other", f"{world.topic}-value"]
        assert world.target.avro(world.topic)[0]["email"] == pseudonym("user0@example.org")


def test_a_registry_node_that_is_behind_its_leader(double_world):
    world, misses = double_world, [(404, {"error_code": 40403})] * 2
    look_up = ("POST", f"subjects/{world.topic}-value")
    double = world.target.double
    double.fault = lambda *request: request == look_up and double.subjects and misses and misses.pop()
    world.users()
    assert (world.run("email hash").code, misses) == (0, [])


@pytest.mark.parametrize("depth", [MAX_REFERENCE_DEPTH, MAX_REFERENCE_DEPTH + 1])
def test_the_depth_of_references(double_world, depth):
    world, references = double_world, []
    for level in range(depth - 1):
        body = {"schema": json.dumps(record(f"R{level}")), "references": references}
        world.source.double.register(f"r{level}", body)
        references = [{"name": f"R{level}", "subject": f"r{level}", "version": 1}]
    body = {"schema": json.dumps(USER), "references": references}
    world.source.produce(world.topic, [world.user(world.source.double.register(f"{world.topic}-value", body), 0)])
    result = world.run("email hash")
    is_refused = depth > MAX_REFERENCE_DEPTH
    assert (result.code, "more than 100 deep" in result.err) == (int(is_refused), is_refused)
