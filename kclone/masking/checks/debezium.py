"""What Debezium writes: change events with a row `before` and `after`, schema history, and heartbeats."""

from collections.abc import Collection, Iterable
from typing import Any

from kclone.masking.formats.codec import Codec
from kclone.masking.records.key_headers import KEY_HEADERS
from kclone.model.fields import Field, Kind, Node, nullable
from kclone.model.layout import Content

ROWS = ("before", "after")
BOTH_ROWS = "{before,after}"
ADDED_FIELDS = frozenset({"__deleted", "__op", "__source_ts_ms"})  # to a row, by ExtractNewRecordState
OWN_FIELDS = ("op", "source", "transaction", "ts_ms", "ts_us", "ts_ns")
# What connectors put in `source` and `transaction` about the database. Not `query`, `redo_sql` or `user_name`.
_POSITION = """version connector name ts_ms ts_us ts_ns snapshot db sequence schema table txId lsn xmin origin
origin_lsn server_id gtid file pos row thread collection ord rs lsid txnNumber wallTime change_lsn commit_lsn
event_serial_no scn commit_scn start_scn lcr_position rs_id ssn redo_thread row_id keyspace shard vgtid id
total_order data_collection_order"""
POSITION_FIELDS = frozenset(_POSITION.split())


def content_of(codecs: Iterable[Codec], plain_values: list[Any]) -> Content:
    """By the names of the values' own fields."""
    names = {name for value in plain_values if isinstance(value, dict) for name in value}
    for codec in codecs:
        names |= {field.name for node in in_payload(codec.root).alternatives for field in node.fields}
    if {"op", "source", "after"} <= names:
        return "change events"
    if {"source", "databaseName"} <= names and names & {"ddl", "tableChanges"}:
        return "schema history"
    return "heartbeats" if names == {"ts_ms"} else ""


def in_payload(root: Node) -> Node:
    """Past Connect's envelope, if there is one."""
    fields = [field for node in root.alternatives for field in node.fields]
    return fields[1].node if fields and fields[0].is_metadata else root


def without_payload(segments: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A path's start up to the event's or key's own fields, and the rest of it."""
    start = int(segments[:1] == ("@key",))
    start += segments[start : start + 1] == ("payload",)
    return segments[:start], segments[start:]


def with_rows_swapped(events: list[Any]) -> list[Any]:
    """A snapshot has no `before`, and a delete no `after`. So each side is given the other's fields too.

    Likewise MongoDB's `updateDescription`, and `source.query`, which appears once the database logs statements.
    """

    def swapped(event: Any) -> Any:
        if isinstance(event, dict) and event.keys() == {"payload"}:
            return {"payload": swapped(event["payload"])}
        if not isinstance(event, dict):
            return {}
        source = event.get("source")
        may_quote = isinstance(source, dict) and source.get("connector", "mysql") in ("mysql", "mariadb")
        rows = {new: event[old] for new, old in (ROWS, ROWS[::-1]) if event.get(old)}
        if isinstance(source, dict) and source.get("connector") == "mongodb":
            rows["updateDescription"] = None
        return rows | ({"source": {"query": None}} if may_quote else {})

    return [*events, *map(swapped, events)]


def are_row_and_key(value_names: Collection[str], key_names: Iterable[str]) -> bool:
    """By their schemas' names. Debezium's are TOPIC.Value and TOPIC.Key, and ExtractNewRecordState keeps them."""
    return any(f"{name.removesuffix('.Key')}.Value" in value_names for name in key_names if name.endswith(".Key"))


def key_headers(key: Node) -> Node:
    """The headers that any event may turn out to have. Each holds the key as JSON."""
    text = Node(Kind.STRING, "string", "", embedded=in_payload(key))
    return Node(Kind.RECORD, "headers", fields=[Field(name, nullable(text)) for name in KEY_HEADERS])
