"""Reads a source topic's keys, each with what masking makes of it."""

import dataclasses
from collections.abc import Iterator

from kclone.io.choosing.chooser import held_batches
from kclone.io.kafka.source import COPY_TUNING
from kclone.masking.choosing.filters import RecordFilter
from kclone.masking.formats.framing import id_header
from kclone.masking.kernel.batches import in_batches
from kclone.masking.records.fields import masker_for
from kclone.masking.records.spec import MaskingSpec
from kclone.model.interfaces import Source
from kclone.model.ranges import Ranges
from kclone.model.records import UNREADABLE_HEADERS, Headers, StoredRecord


def masked_keys(
    source: Source, ranges: Ranges, spec: MaskingSpec, secret: bytes, wanted: RecordFilter | None = None
) -> Iterator[tuple[StoredRecord, bytes]]:
    """Only the key is masked, so this gives the keys of rejected records too. Schema ids stay the source's."""
    masker = in_batches(masker_for(spec, secret), secret)
    with source.reader(COPY_TUNING) as reader:
        for read in held_batches(source, reader, spec.topic, ranges):
            chosen, undecided = wanted.judge(read) if wanted else (read, {})
            for batch in (chosen, read.only([index in undecided for index in range(len(read))])):
                framing = [key_id_headers(headers) for headers in batch.headers]
                keys = dataclasses.replace(batch, keys=[*batch.keys], values=[None] * len(batch), headers=framing)
                rejections = masker.mask(keys)
                masker.take_hits()
                for index, (stored, key) in enumerate(zip(batch, keys.keys, strict=True)):
                    if key is not None and index not in rejections:
                        yield stored, key


def key_id_headers(headers: Headers | None) -> Headers | None:
    found = () if headers is UNREADABLE_HEADERS else headers or ()
    return [(name, content) for name, content in found if name == id_header("key")] or None
