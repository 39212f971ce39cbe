"""Small jobs for the tests of what kclone does with no flags."""

import json
import shlex

from tests.support.wire import frame, to_avro, to_json


def json_topic(world, name, values, key=None, **settings):
    """`key` names the field that is also the key. A pair of a key and None is a tombstone."""
    topic = f"{world.topic}.{name}"
    if topic not in world.source.topics:
        world.source.create(topic, **settings)

    def as_record(value):
        if isinstance(value, tuple):
            return {"key": str(value[0]), "value": value[1] and to_json(value[1])}
        return {"key": key and str(value[key]), "value": to_json(value)}

    world.source.produce(topic, map(as_record, values))
    return topic


def avro_topic(world, name, schema, values):
    topic = f"{world.topic}.{name}"
    schema_id = world.source.register(f"{topic}-value", schema)
    world.source.produce(topic, (frame(schema_id, to_avro(schema, value)) for value in values))
    return topic


def copied(world, topic, name="id"):
    return sorted(json.loads(value)[name] for value in world.target.values(topic) if value)


def tombstones(world, topic):
    return sorted(item.key().decode() for item in world.target.read(topic) if item.value() is None)


def open_risks(result):
    return sorted(item["code"] for item in result.findings if item["risk"] and not item["accepted"])


def assert_blocked(world, result, *codes):
    """By exactly those risks, and before anything was written."""
    assert (result.code, sorted(set(open_risks(result)))) == (3, sorted(codes)), result.why
    assert not [topic for topic in world.target.topics if world.topic in topic]


def pasted(text, heading):
    """The lines that a blocked run prints under each heading that starts so."""
    lines, is_under = [], False
    for line in text.splitlines():
        is_indented = line.startswith(" " * 9)
        if is_under and is_indented and not line.strip().startswith("#"):
            lines.append(line.strip())
        else:
            is_under = line.strip().startswith(heading)
    return lines


def accept_flags(text):
    return [part for line in pasted(text, "# If you have checked") for part in shlex.split(line)]
