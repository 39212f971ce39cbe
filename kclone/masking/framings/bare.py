"""Records whose schema is in a file: a bare body, or one after the header of Avro's single-object encoding."""

from kclone.masking.framings.reframer import Content
from kclone.model.records import Headers
from kclone.model.schemas import SchemaFile

_HEADER_BYTES = 10


class BareFraming:
    headers: tuple[str, ...] = ()

    def __init__(self, files: list[SchemaFile]) -> None:
        self._bare = {file.id: file.schema.bare for file in files if file.schema.bare}
        self._by_header = {bare.header: schema_id for schema_id, bare in self._bare.items() if bare.header}
        plain = [(schema_id, bare.message) for schema_id, bare in self._bare.items() if not bare.header]
        self._only = plain[0] if len(plain) == 1 else None  # with several, nothing says which one a bare body has

    def unframe(self, payload: bytes, headers: Headers | None) -> Content | None:
        if schema_id := self._by_header.get(payload[:_HEADER_BYTES]):
            return Content(schema_id, "", payload[_HEADER_BYTES:])
        return Content(*self._only, payload) if self._only else None

    def frame(self, content: Content, headers: Headers) -> tuple[bytes, Headers]:
        return self._bare[content.schema_id].header + content.body, []
