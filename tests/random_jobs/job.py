"""A job as plain data: its topics, its records, what the user means and what the user types."""

from dataclasses import dataclass, field

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
OLD_KEY = "__debezium.oldkey"


@dataclass
class Field:
    name: str
    kind: str  # which values it gets
    action: str
    type: str = "text"  # or number, or list
    nullable: bool = False
    inside: str | None = None  # the object that holds it
    old_name: str | None = None  # its name in version 1
    since: int = 1  # the first version that has it

    def name_in(self, version):
        return self.old_name if self.old_name and version == 1 else self.name

    def path_in(self, version):
        return f"{self.inside}.{self.name_in(version)}" if self.inside else self.name_in(version)


@dataclass
class Topic:
    role: str
    name: str
    format: str  # AVRO, JSON, PROTOBUF or plain
    fields: list
    partitions: int
    compacted: bool
    change_events: bool
    key_field: str | None = "id"
    key_format: str = "text"  # or json, or framed
    headers: dict = field(default_factory=dict)  # by header, the field that it repeats
    parent: str | None = None  # a role
    foreign_key: str | None = None
    version_2_night: int | None = None
    declares_rename: bool = False  # by an Avro alias, or by keeping the Protobuf field number
    growth_night: int | None = None
    existing_target: dict | None = None  # the configs of an empty topic that the target already has

    @property
    def holds_rows(self):
        """Whether a key's later records replace its earlier ones."""
        return self.compacted or self.change_events

    def field(self, name):
        return next(item for item in self.fields if item.name == name)

    def fields_in(self, version):
        return [item for item in self.fields if item.since <= version]

    def path(self, name):
        """As --where, --link and --exclude-entities name a field."""
        return f"{self.name}:after.{name}" if self.change_events else f"{self.name}:{name}"


@dataclass
class Record:
    role: str
    operation: str  # c, u, d or tombstone
    row: dict  # for d and tombstone, the row as it last was
    before: dict | None
    parent: object  # the id that the row refers to, however the row spells it
    timestamp: int  # no other record of the job has the same
    version: int
    partitions: int  # how many the topic has when the record is written
    transaction: str | None = None  # committed, aborted or open
    old_id: object = None  # if the row is a deleted one under a new primary key
    garbage: bytes | None = None  # written in place of the value

    @property
    def id(self):
        return self.row["id"]


@dataclass
class Condition:
    role: str
    field: str
    operator: str
    values: tuple


@dataclass
class Night:
    records: list = field(default_factory=list)  # written to the source before the run
    erased: set = field(default_factory=set)
    # The rest is what the user types. A slip changes this, and leaves what the user means.
    if_exists: str = "fail"
    incremental: bool = False
    secret: str = ""
    rules: list = field(default_factory=list)  # of (topic, path, action)
    links: dict = field(default_factory=dict)  # by the child's role
    conditions: list = field(default_factory=list)
    erasure_file: str | None = None


@dataclass
class Job:
    topics: dict  # by role, parents first
    nights: list
    mode: str  # once, replace, append or incremental
    secret: str
    id_style: str
    first_timestamp: int
    retention: int
    linked: bool = False
    conditions: list = field(default_factory=list)
    share: int | None = None  # of the customers, in percent
    erases: bool = False
    snapshot: bool = False
    transactions: bool = False
    large: bool = False
    verify: bool = False
    exactly_once: bool = False
    prefix: str = ""
    output: str = "json"
    planted: set = field(default_factory=set)  # texts that a slip has hidden, which must not reach the target
    slip: str | None = None
    slip_night: int = 0  # the nights before it are clean

    @property
    def chooses(self):
        return bool(self.conditions or self.share or self.erases)

    def records(self, role=None):
        return [item for night in self.nights for item in night.records if role in (None, item.role)]

    def __str__(self):
        def shape(topic):
            marks = {"compacted": topic.compacted, "changes": topic.change_events}
            marks |= {"v2": topic.version_2_night is not None, "grown": topic.growth_night is not None}
            return "+".join([topic.format.lower(), *(name for name, is_so in marks.items() if is_so)])

        marks = {"link": self.linked, "where": self.conditions, "subset": self.share, "erase": self.erases}
        marks |= {name: getattr(self, name) for name in ("snapshot", "transactions", "large", "verify")}
        features = " ".join([self.mode, *(name for name, is_so in marks.items() if is_so)])
        return f"{features} ({', '.join(map(shape, self.topics.values()))})"


def key_of(topic, row):
    value = row[topic.key_field] if topic.key_field else None
    if value is None:
        return None
    return str(value) if topic.key_format == "text" else {topic.key_field: value}


def headers_of(topic, record, row, old_id):
    """Each is text, or a document that is written as JSON."""
    if record.operation == "tombstone":
        return []
    headers = [(name, row[source]) for name, source in topic.headers.items()]
    return [*headers, (OLD_KEY, {"id": old_id})] if old_id else headers


def value_of(topic, record, row, before):
    """The record's value as a document. The rows are given apart, so that they can be the masked ones."""

    def document(values):
        result = {}
        for item in topic.fields_in(record.version):
            holder = result.setdefault(item.inside, {}) if item.inside else result
            holder[item.name_in(record.version)] = values.get(item.name)
        return result

    if record.operation == "tombstone":
        return None
    if not topic.change_events:
        return document(row)
    return {
        "before": document(before) if before else None,
        "after": None if record.operation == "d" else document(row),
        "source": {"connector": "postgresql", "db": "shop", "table": topic.role},
        "op": record.operation,
        "ts_ms": record.timestamp,
    }
