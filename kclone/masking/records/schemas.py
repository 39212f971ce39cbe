"""One topic's schemas, fetched and parsed as they are needed."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Iterator

from kclone.errors import Rejected, printable
from kclone.masking.formats.codec import Codec
from kclone.masking.formats.codecs import codec_class, codec_for
from kclone.masking.formats.tags import field_history
from kclone.masking.records.subjects import history_of
from kclone.masking.rules.matcher import FieldHistory, Renames
from kclone.masking.rules.renames import find_renames
from kclone.model.interfaces import SchemaStore
from kclone.model.layout import Layout
from kclone.model.records import Part
from kclone.model.schemas import FILE_IDS, SchemaError, Version


@contextlib.contextmanager
def no_fault_of_the_record() -> Iterator[None]:
    """Around work on a schema. Whatever goes wrong there unexpectedly fails the run, and rejects no record."""
    try:
        yield
    except (Rejected, SchemaError, RecursionError):
        raise
    except Exception as error:
        raise printable(error) from None


class TopicSchemas:
    def __init__(self, topic: str, layout: Layout, store: SchemaStore | None) -> None:
        self.topic, self.store, self._layout = topic, store, layout
        self.unparsed: dict[int, str] = {}  # by schema id, why; such a schema can still be copied unmasked

    @functools.cached_property
    def subjects(self) -> dict[Part, dict[str, list[Version]]]:
        """The versions that the layout lists."""
        found: dict[Part, dict[str, list[Version]]] = {part: defaultdict(list) for part in self._layout}
        for part, known in self._layout.items():
            for planned in known.versions:
                assert self.store
                found[part][planned.subject].append(self.store.version(planned, f"{self.topic}-{part}"))
        return found

    def versions(self, *parts: Part) -> list[Version]:
        return [version for part in parts for history in self.subjects[part].values() for version in history]

    def is_unvouched(self, *parts: Part) -> bool:
        """Bare Avro and Protobuf decode under any file of the same shape, so a field may not be what its name says."""
        ids = ((it.id, f"{self.topic}-{part}") for part in parts for it in self._layout[part].versions)
        schemas = (self.store.schema(*named) for named in ids if self.store and named[0] in FILE_IDS)
        return any(it.bare and not it.bare.header and not codec_class(it.type).names_its_fields for it in schemas)

    @functools.cached_property
    def codecs(self) -> dict[int, Codec]:
        """Of those versions, by schema id."""
        return self._parse(self.versions(*self._layout))

    def history(self, part: Part, schema_id: int) -> FieldHistory:
        """The former names and the tags of that schema's fields. With an id of 0, only the topic's renames."""
        if not schema_id or not self.store:
            return FieldHistory((self._renames,))
        if schema_id not in self._histories:  # preflight did not meet it
            codecs = self._parse(history_of(self.store, self.topic, part, schema_id))
            self._histories[schema_id] = history = field_history(codecs.values(), self._renames)
            self._histories.update(dict.fromkeys(codecs.keys() - self._histories.keys(), history))
        return self._histories[schema_id]

    def _parse(self, versions: list[Version]) -> dict[int, Codec]:
        codecs = {}
        for version in versions:
            try:
                codecs[version.id] = codec_for(version.schema)
            except SchemaError as error:
                self.unparsed[version.id] = str(error)
        return codecs

    @functools.cached_property
    def _renames(self) -> Renames:
        return find_renames(
            root
            for part, known in self._layout.items()
            for version in known.versions
            if version.id in self.codecs
            for root in self.codecs[version.id].roots(known.type_names)
        )

    @functools.cached_property
    def _histories(self) -> dict[int, FieldHistory]:
        by_id: dict[int, FieldHistory] = {}
        for versions in (versions for by_subject in self.subjects.values() for versions in by_subject.values()):
            history = field_history((self.codecs[v.id] for v in versions if v.id in self.codecs), self._renames)
            by_id |= {v.id: history for v in versions if v.id not in by_id or not by_id[v.id].tags}
        return by_id
