"""Masks a value with no cluster and no registry."""

import functools
import hmac
import json

import pytest

from kclone.clone.copy import batch_masker
from kclone.errors import Rejected
from kclone.maskers.declaration import CurrentRecord, Setting
from kclone.masking.formats.codecs import codec_for
from kclone.masking.formats.layers import edit_inside
from kclone.masking.kernel.engine import engine
from kclone.masking.records.batches import BatchMasker
from kclone.masking.records.fields import masker_for
from kclone.masking.records.schemas import TopicSchemas
from kclone.masking.records.spec import MaskingSpec
from kclone.masking.rules.actions import Actions
from kclone.masking.rules.parse import parse_rules
from kclone.masking.rules.table import row_at
from kclone.model.fields import TEXT
from kclone.model.layout import Framed, PartLayout, PlannedVersion
from kclone.model.records import Batch, Part, StoredRecord
from kclone.model.schemas import Reference, Schema, Version

SECRET = b"a secret that only the tests use"


def pseudonym(text, secret=SECRET):
    return hmac.new(secret, text.encode(), "sha256").hexdigest()[:16]


def schema_of(kind, source, references=None, **more):
    text = source if kind == "PROTOBUF" else json.dumps(source)
    named = (Reference(name, name, 1, schema) for name, schema in (references or {}).items())
    return Schema(kind, text, tuple(named), **more)


def rules_of(text):
    """Rules without their topic, parted by semicolons."""
    return parse_rules("\n".join(f"t:{rule.strip()}" for rule in text.split(";") if rule.strip()), "rules.txt")


def action(text, node=TEXT, secret=SECRET, key=b"", country=""):
    (rule,) = rules_of(f"field {text}")
    return rule.masker.build(Setting(rule.options, rule.view(node), secret, CurrentRecord(key, country)))


class OneSchema:
    """The little of a SchemaStore that a planned layout needs."""

    subjects = frozenset()

    def __init__(self, schema):
        self.only = Version("t-value", 1, 1, schema)

    def version(self, planned, subject):
        return self.only

    def id_of(self, named, subject):
        return 1 if named == 1 else None

    def subjects_of(self, schema_id, subject):
        return []

    def schema(self, schema_id, subject):
        return self.only.schema


FRAMED = PartLayout(framing=Framed.ALL, plain=None, versions=(PlannedVersion("t-value", 1, 1),))
SCHEMA_ID = b"\0\0\0\0\1"


def spec_of(schema, rules=(), key=None, value=FRAMED, **options):
    layout = {Part.KEY: key or PartLayout(), Part.VALUE: value}
    return MaskingSpec(layout, TopicSchemas("t", layout, OneSchema(schema)), rules, **options)


class BothEngines:
    """Masks records in Python and in the kernel, and asserts that they agree. Each is a key, a value and headers."""

    def __init__(self, spec, translate=lambda part, schema_id, named: (7, None)):
        self.python = BatchMasker(masker_for(spec, SECRET, translate))
        self.kernel = batch_masker(spec, SECRET, translate)

    def __call__(self, records):
        """Gives each masked record, or the message of its rejection."""
        (expected, expected_hits), (found, hits) = (self._results(it, records) for it in (self.python, self.kernel))
        for record, one, other in zip(records, expected, found, strict=True):
            assert other == one, record
        assert hits == expected_hits
        return found

    @staticmethod
    def _results(masker, records):
        batch = Batch.of(StoredRecord(0, offset, 1, *record) for offset, record in enumerate(records))
        rejections = masker.mask(batch)
        results = [rejections[n].message if n in rejections else batch.record(n) for n in range(len(batch))]
        return results, masker.take_hits()


class Masked:
    """Called with a body, gives it back masked. Where the kernel is built, it must do the same with that body."""

    def __init__(self, schema, rules, indexes=b"\0", key=b"", **options):
        self.codec, spec = codec_for(schema), spec_of(schema, rules_of(rules))
        self.actions = Actions(spec.rules, SECRET, edit_inside, **options)
        self.actions.record.key = key
        self.root, _ = self.codec.locate(indexes, 0)
        row = row_at(spec.start_of_schema(Part.VALUE, self.codec, 1), self.root)
        self._edit = self.codec.editor(row, self.actions, spec.additions(Part.VALUE, self.codec, 1))
        self.target_schema = spec.target_schema(Part.VALUE, spec.schemas.store.only)
        self._engines = functools.cache(lambda: BothEngines(spec_of(schema, spec.rules, **options)))
        self._key, self._head = key, SCHEMA_ID + indexes * self.codec.has_message_indexes

    def __call__(self, body):
        if engine() == "native":
            self._engines()([(self._key, self._head + body, None)])
        return self._edit(body, 0, b"")


def reason_of(mask, *arguments):
    with pytest.raises(Rejected) as caught:
        mask(*arguments)
    return caught.value.reason.code
