"""Works out from the registry and a sample how a topic's keys and values are written."""

import contextlib
from collections import Counter
from dataclasses import replace

from kclone.errors import Rejected
from kclone.masking.checks.debezium import content_of
from kclone.masking.checks.profile import PartProfile, Sample, TopicProfile
from kclone.masking.formats import framing
from kclone.masking.formats.inference import layer_shown_by
from kclone.masking.formats.plain import as_text, decode_plain, kind_of_keys
from kclone.masking.formats.windows import window_bytes
from kclone.masking.records.opening import LONG_BYTES, PayloadOpener
from kclone.masking.records.spec import MaskingSpec, spec_for
from kclone.masking.records.subjects import history_of, topic_record_histories
from kclone.masking.rules.layers import from_bytes
from kclone.model.interfaces import SchemaStore
from kclone.model.layout import Framed, Layout, PartLayout, Plain, PlannedVersion
from kclone.model.options import MaskingOptions
from kclone.model.records import Part
from kclone.model.schemas import Version

Histories = dict[str, list[Version]]  # by subject


def profile_topic(
    sample: Sample, registry: SchemaStore | None, topic: str, options: MaskingOptions, planned: Layout | None = None
) -> TopicProfile:
    """A resumed run gives the layout that it `planned`, so that all its records are masked alike."""
    by_record = {item[0].subject: item for item in topic_record_histories(registry, topic)} if registry else {}
    keys = _discover_keys(registry, topic, sample)
    of_keys = {version.subject for version in keys[0].versions}
    values = _discover(registry, topic, Part.VALUE, sample, {s: h for s, h in by_record.items() if s not in of_keys})
    spec = spec_for(topic, planned or {Part.KEY: keys[0], Part.VALUE: values[0]}, registry, options)
    spec = spec if planned else replace(spec, layout=_with_tags(spec))
    found = {Part.KEY: keys[1], Part.VALUE: values[1]}
    for part in found:
        _read_plain(spec, part, found[part])
    if not planned:
        schemas = spec.schemas
        codecs = [
            *(schemas.codecs[v.id] for v in schemas.versions(Part.VALUE)[-1:] if v.id in schemas.codecs),
            *values[1].envelopes,
        ]
        values_layout = replace(spec.layout[Part.VALUE], content=content_of(codecs, values[1].unframed))
        spec = replace(spec, layout={**spec.layout, Part.VALUE: values_layout})
    return TopicProfile(spec, sample, found)


def _discover_keys(registry: SchemaStore | None, topic: str, sample: Sample) -> tuple[PartLayout, PartProfile]:
    whole = _discover(registry, topic, Part.KEY, sample, {})
    keys = [(item.key, item.timestamp) for item in sample.stored if item.key]
    if len(whole[1].decoded) == len(keys) or not (size := window_bytes(keys)):
        return whole
    inner = Sample([item._replace(key=item.key and item.key[:-size]) for item in sample.stored])
    layout, found = _discover(registry, topic, Part.KEY, inner, {})
    return replace(layout, window_bytes=size), found


def _read_plain(spec: MaskingSpec, part: Part, found: PartProfile) -> None:
    """Decodes the payloads that have no schema id, as the rules will see them."""
    opener = spec.opener(part)
    for payload in found.plain_payloads if spec.layout[part].plain else ():
        with contextlib.suppress(Rejected):  # the dry run reports these
            content = opener.read(payload, None)
            if content.codec:
                found.envelopes[content.codec] = None
                found.decoded.append(content.value)
            elif content.value is not None:
                found.unframed.append(content.value)
    if not (found.unframed or found.decoded) and layer_shown_by(list(map(from_bytes, found.plain_payloads))):
        found.unframed += found.plain_payloads


def _with_tags(spec: MaskingSpec) -> Layout:
    """Only a schema has tags, so a tag rule changes what may pass without a schema."""
    named = {rule.path.segments[1].text for rule in spec.rules if rule.masks and rule.path.by_tag}
    layout = dict(spec.layout)
    for part, known in spec.layout.items() if named else ():
        histories = {spec.schemas.history(part, schema_id) for schema_id in known.schema_ids}
        if any(named & tags for history in histories for tags in history.tags.values()):
            layout[part] = replace(known, is_tagged=True, plain=known.plain if part is Part.KEY else None)
    only_tags_reach_keys = spec.start(Part.KEY).live and not spec.start(Part.KEY, tags=False).live
    if spec.schemas.store and only_tags_reach_keys and layout[Part.KEY].framing is Framed.NONE:
        layout[Part.KEY] = replace(layout[Part.KEY], framing=Framed.SOME)  # the sample may have missed a framed key
    return layout


def _discover(
    registry: SchemaStore | None, topic: str, part: Part, sample: Sample, histories: Histories
) -> tuple[PartLayout, PartProfile]:
    if registry and f"{topic}-{part}" in registry.subjects and (own := registry.history(f"{topic}-{part}")):
        histories = {own[0].subject: own, **histories}
    opener = PayloadOpener(registry, topic, part, PartLayout(framing=Framed.SOME, versions=_planned(histories, set())))
    payloads = [(key if part is Part.KEY else value, headers) for key, value, headers in sample.records]
    found, in_use, type_names = PartProfile(), set(), set()
    unframed: list[bytes] = []
    for payload, headers in payloads:
        frame = None
        with contextlib.suppress(Rejected):  # the dry run reports these
            if frame := opener.find(payload, headers):
                in_use.add(frame.id)
                if payload is not None:
                    type_names.add(opener.locate(frame, payload)[0].label)
                    content = opener.read(payload, frame)
                    found.decoded.append(content.value)
                    if not frame.in_header:
                        found.contents[payload] = content
        unframed += [payload] if payload and not frame else []
    sizes = Counter(len(payload) for payload, _ in payloads if payload)
    if unframed and not histories and sizes.keys() == {LONG_BYTES}:
        # They are longs, of which a few happen to decode under some schema.
        found, in_use, unframed = PartProfile(), set(), [payload for payload, _ in payloads if payload]
    known_ids = {version.id for history in histories.values() for version in history}
    for schema_id in sorted(in_use):
        if registry and schema_id not in known_ids:
            history = history_of(registry, topic, part, schema_id)
            merged = {*histories.get(history[0].subject, ()), *history}
            histories[history[0].subject] = sorted(merged, key=lambda version: version.number)
            known_ids.update(version.id for version in history)

    _judge_framing(found, unframed, is_fixed_width=len(sizes) == 1 and next(iter(sizes)) % 4 == 0)
    plain = Plain.JSON if part is Part.VALUE else Plain.TEXT if histories else kind_of_keys(unframed)
    # Values that are all plain JSON are read as such, even if a subject has their topic's name.
    reads_plain = (
        part is Part.KEY or not histories or (not in_use and any(decode_plain(plain, item) for item in unframed))
    )
    found.plain_payloads = unframed
    binary = [item for item in unframed if as_text(item) is None and not framing.may_be_framed(item)]
    is_mostly_binary = sizes.keys() == {LONG_BYTES} or len(binary) > sum(map(framing.may_be_framed, unframed))
    layout = PartLayout(
        framing=Framed.NONE if not histories else Framed.SOME if unframed else Framed.ALL,
        plain=plain if reads_plain else None,
        versions=_planned(histories, in_use),
        type_names=tuple(sorted(type_names)),
        is_binary=not in_use and is_mostly_binary,
        has_longs=any(len(item) == LONG_BYTES for item in binary),
    )
    return layout, found


def _judge_framing(found: PartProfile, unframed: list[bytes], is_fixed_width: bool) -> None:
    """Whether payloads whose schemas were not found are framed all the same."""
    ids = {framing.read_id(item) for item in unframed}
    has_few_ids = bool(ids) and len(ids) <= max(1, len(unframed) // 4) and all(map(framing.may_be_framed, unframed))
    # Text after a two-byte length also starts with a zero, and reads as an id of many millions.
    found.has_likely_ids = has_few_ids and all(item[0] or not item[1] for item in unframed)
    found.is_surely_framed = found.has_likely_ids and not is_fixed_width
    start_with_ids = bool(unframed) and all(framing.read_id(item) and len(item) != LONG_BYTES for item in unframed)
    found.looks_framed = found.is_surely_framed or start_with_ids


def _planned(histories: Histories, in_use: set[int]) -> tuple[PlannedVersion, ...]:
    versions = (version for history in histories.values() for version in history)
    return tuple(
        PlannedVersion(item.subject, item.number, item.id, item.deleted, item.id in in_use) for item in versions
    )
