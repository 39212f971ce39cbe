"""The Schema Registry wire format: a schema id or GUID, in front of the payload or in a header."""

from uuid import UUID

from kclone.errors import Reason
from kclone.model.records import Headers
from kclone.model.schemas import SchemaId


def id_header(part: str) -> str:
    return f"__{part}_schema_id"


ID_HEADERS = (id_header("key"), id_header("value"))
APICURIO_HEADERS = {
    part: tuple(f"apicurio.{part}.{name}" for name in ("globalId", "contentId", "artifactId", "contentHash", "schema"))
    for part in ("key", "value")
}
# They name a schema or a Java class, so no rule applies to them.
APICURIO_TYPES = {"key": "apicurio.protobuf.type.key", "value": "apicurio.protobuf.type"}
TYPE_HEADERS = (*ID_HEADERS, "apicurio.key.msgType", "apicurio.value.msgType", *APICURIO_TYPES.values())


def read_id(framed: bytes) -> tuple[SchemaId, int] | None:
    """The id that these bytes would name if they were framed, and where it ends."""
    if len(framed) >= 5 and framed[0] == 0:
        return int.from_bytes(framed[1:5]), 5
    if len(framed) >= 17 and framed[0] == 1:
        return UUID(bytes=framed[1:17]), 17
    return None


def may_be_framed(payload: bytes) -> bool:
    """Whether it starts with an id that some registry could have given out."""
    found = read_id(payload)
    return found is not None and (isinstance(found[0], UUID) or 0 < found[0] < 2**31)


def write_id(schema_id: SchemaId) -> bytes:
    return b"\1" + schema_id.bytes if isinstance(schema_id, UUID) else b"\0" + schema_id.to_bytes(4)


def id_in_headers(headers: Headers | None, part: str) -> bytes | None:
    """As Confluent's readers have it: the last such header counts, and a null one means "see the payload"."""
    name = id_header(part)
    return next((value for key, value in reversed(headers or ()) if key == name), None)


def has_apicurio_header(headers: Headers | None, part: str) -> bool:
    return any(name in APICURIO_HEADERS[part] for name, _ in headers or ())


def why_unreadable(payload: bytes) -> Reason:
    """Names the framing of a payload whose schema was not found."""
    if len(payload) >= 18 and payload[:2] in (b"\3\0", b"\3\5"):
        return Reason.GLUE_FRAMING
    if len(payload) > 9 and payload.startswith(bytes(5)):  # an 8-byte id, which reads as Confluent's id 0
        return Reason.APICURIO_FRAMING
    if len(payload) >= 10 and payload.startswith(b"\xc3\x01"):
        return Reason.SINGLE_OBJECT
    return Reason.UNKNOWN_SCHEMA if read_id(payload) else Reason.NOT_FRAMED
