"""A topic's schemas in each format."""

from dataclasses import replace

from tests.random_jobs.job import Field

SOURCE = [Field(name, "text", "keep") for name in ("connector", "db", "table")]


def schema_of(topic, part, version):
    if part == "key":
        fields = [replace(topic.field(topic.key_field), nullable=False)]
    else:
        # A delete's `before` may have only the key.
        fields = [
            replace(item, nullable=item.nullable or (topic.change_events and item.name != "id"))
            for item in topic.fields_in(version)
        ]
    write = {"AVRO": avro, "JSON": json_schema, "PROTOBUF": protobuf}[topic.format]
    name = "Key" if part == "key" else "Value"
    return write(name, fields, version, topic.declares_rename, topic.change_events and part == "value")


def split(fields):
    """Those at the root, and those in `contact`."""
    return [item for item in fields if not item.inside], [item for item in fields if item.inside]


def avro(name, fields, version, declares_rename, in_envelope):
    def member(item):
        kind = {"text": "string", "number": "long", "list": {"type": "array", "items": "string"}}[item.type]
        result = {"name": item.name_in(version), "type": kind}
        if item.nullable:
            result |= {"type": ["null", kind], "default": None}
        if item.old_name and declares_rename and version == 2:
            result["aliases"] = [item.old_name]
        return result

    def record(name, fields, **more):
        members = [*map(member, fields), *({"name": key, "type": kind} for key, kind in more.items())]
        return {"type": "record", "name": name, "fields": members}

    root, contact = split(fields)
    row = record(name, root, **({"contact": record("Contact", contact)} if contact else {}))
    if not in_envelope:
        return row
    source = record("Source", SOURCE)
    return record("Envelope", [], before=["null", row], after=["null", name], source=source, op="string", ts_ms="long")


def json_schema(name, fields, version, declares_rename, in_envelope):
    def member(item):
        if item.type == "list":
            return {"type": "array", "items": {"type": "string"}}
        kind = {"text": "string", "number": "integer"}[item.type]
        return {"type": ["null", kind] if item.nullable else kind}

    def record(fields, **more):
        properties = {item.name_in(version): member(item) for item in fields} | more
        return {"type": "object", "properties": properties, "additionalProperties": False}

    root, contact = split(fields)
    row = record(root, **({"contact": record(contact)} if contact else {}))
    if not in_envelope:
        return {"title": name} | row
    row = {"oneOf": [{"type": "null"}, row]}
    envelope = record(
        [], before=row, after=row, source=record(SOURCE), op={"type": "string"}, ts_ms={"type": "integer"}
    )
    return {"title": "Envelope"} | envelope


def protobuf(name, fields, version, declares_rename, in_envelope):
    def message(name, fields, more=""):
        lines = []
        for number, item in enumerate(fields, 1):
            if item.old_name and version == 2 and not declares_rename:
                number += 50
            kind = {"text": "optional string", "number": "optional int64", "list": "repeated string"}[item.type]
            lines.append(f"  {kind} {item.name_in(version)} = {number};\n")
        return f"message {name} {{\n{''.join(lines)}{more}}}\n"

    root, contact = split(fields)
    text = message(name, root, "  Contact contact = 40;\n" if contact else "")
    if contact:
        text += message("Contact", contact)
    if in_envelope:
        members = (
            "  Value before = 1;\n  Value after = 2;\n  Source source = 3;\n  string op = 4;\n  int64 ts_ms = 5;\n"
        )
        text = message("Envelope", [], members) + text + message("Source", SOURCE)
    return f'syntax = "proto3";\npackage shop;\n{text}'
