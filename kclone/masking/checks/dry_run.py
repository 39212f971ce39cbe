"""Masks the sample with the code that the run will use, and reads the result back with another decoder."""

import functools
import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from kclone.errors import Reason, Rejected
from kclone.maskers.perturbing import UNITS_PER_DAY, WHOLE_NUMBER
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.reversible import is_near, is_short_id
from kclone.masking.formats.codec import Codec
from kclone.masking.formats.codecs import codec_for
from kclone.masking.records.fields import masker_for
from kclone.masking.records.payloads import UNREADABLE_KEY
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code, Severity
from kclone.model.findings import Findings
from kclone.model.records import Headers, Part, StoredRecord, shifted
from kclone.model.schemas import SchemaError, Version


@dataclass
class DryRun:
    matched: Counter[int] = field(default_factory=Counter)  # by a rule's line, the records that it changed
    # Originals, with their copies' timestamps, and results.
    masked: list[tuple[StoredRecord, StoredRecord]] = field(default_factory=list, repr=False)
    revealing: set[Rule] = field(default_factory=set)  # rules whose results say too much about a sampled original
    # For the rules that read other fields: by original, each result.
    results: dict[Rule, dict[str, set[str]]] = field(default_factory=lambda: defaultdict(dict), repr=False)
    days: dict[Rule, list[int]] = field(default_factory=lambda: defaultdict(list), repr=False)  # as unit= reads them
    previews: dict[Rule, list[str]] = field(default_factory=lambda: defaultdict(list))


def dry_run_sample(profile: TopicProfile, secret: bytes, previews: int, findings: Findings) -> DryRun:
    spec, sample, result = profile.spec, profile.sample, DryRun()
    reasons = Counter({(Reason.BAD_HEADER, Reason.BAD_HEADER.meaning): sample.unreadable})
    if any(item.code == Code.FIELD_UNLISTED.code for item in findings.errors):  # it would hide what the rules do
        spec = replace(spec, unlisted="keep")

    live_parts = {part for part in spec.layout if spec.start(part).live}

    def observe(rule: Rule, original: Any, new: Any) -> None:
        is_guessable = rule.masker.keeps_digit_count and is_short_id(original)
        if is_guessable or (rule.masker.shifts_dates and is_near(original, stored.timestamp)):
            result.revealing.add(rule)
        if rule.unit and WHOLE_NUMBER.fullmatch(str(original)) and int(original) and original != new:
            result.days[rule].append(int(original) // UNITS_PER_DAY[rule.unit])
        if rule.reads:
            result.results[rule].setdefault(str(original), set()).add(str(new))
        shown = result.previews[rule]
        if len(shown) < previews and (text := _preview(rule, original, new)) and text not in shown:
            shown.append(text)

    @functools.cache
    def target_codec(part: Part, schema_id: int) -> Codec:
        codec = masker.parts[part].opener.codec(schema_id)
        return codec_for(spec.target_schema(part, Version("", 0, schema_id, codec.schema)))

    def decodes(part: Part, original: bytes | None, masked: bytes | None, headers: Headers | None) -> bool:
        opener = masker.parts[part].opener
        if masked and original and part in live_parts and (frame := opener.find(masked, headers)):
            codec = target_codec(part, frame.id)
            try:
                opener.read(masked, frame, codec)
            except Rejected:
                return False
        return True

    masker, broken = masker_for(spec, secret, observe=observe), 0
    for stored in sample.stored:
        try:
            key, value, headers = masker.mask(*stored.record)
            inner_key = key and masker.parts[Part.KEY].opener.split(key)[0]
            broken += not (
                decodes(Part.KEY, stored.key, inner_key, headers) and decodes(Part.VALUE, stored.value, value, headers)
            )
            at_its_time = stored._replace(timestamp=shifted(stored.timestamp, spec.timestamp_shift))
            result.masked.append((at_its_time, at_its_time._replace(key=key, value=value, headers=headers)))
        except Rejected as rejection:
            reasons[rejection.reason, rejection.message] += 1
        except SchemaError:
            reasons[Reason.BAD_SCHEMA, Reason.BAD_SCHEMA.meaning] += 1
        result.matched.update(set(masker.actions.hits))
        masker.actions.hits.clear()

    some_pass = any(original.value for original, _ in result.masked)
    has_rule_errors = any(item.line for item in findings.errors)
    for (reason, why), count in (+reasons).items():
        # A rule that is already reported would otherwise be reported again, as the records that it rejects.
        if not (has_rule_errors and reason in (Reason.WRONG_TYPE, Reason.INVALID_RESULT, Reason.KEY_COLLISION)):
            message = f"{count:,} of {len(sample):,} sampled records would be rejected: {why}"
            severity: Severity = "warning" if some_pass and reason is not Reason.UNKNOWN_ANY else "error"
            findings.add(Code.SAMPLE_REJECTED, message, _hint(reason, why, spec.topic, some_pass), severity)
    if broken:
        findings.add(Code.SAMPLE_ROUND_TRIP, f"{broken:,} of {len(sample):,} sampled records do not decode once masked")
    return result


def _hint(reason: Reason, why: str, topic: str, some_pass: bool) -> str:
    if why.startswith(UNREADABLE_KEY):
        return f"check --source-registry; to copy such keys as they are, add a first rule {topic}:@key keep"
    if "cannot take a value: " in why:  # it names an action that fits
        return "change that rule"
    if reason is not Reason.NOT_JSON:
        return reason.fix
    if why != reason.meaning:
        return "mask that field as a whole, without @json"
    return (
        Reason.NOT_FRAMED.fix
        if some_pass
        else f"give --schema {topic}=FILE, exclude the topic, or copy it unmasked with a first rule {topic}:** keep"
    )


def _preview(rule: Rule, original: Any, result: Any) -> str | None:
    if rule.masker.free_text:
        return "(free text is not shown)"
    if original is not None and result == original:
        return None
    if isinstance(result, bytes):
        return "(empty bytes)"
    return str(result) if isinstance(result, Decimal) else json.dumps(result)
