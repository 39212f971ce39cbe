"""`kclone mask`: streams rows through one topic's rules, with the checks of a run under `--guard stream`."""

import contextlib
import io
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from kclone.app.jobs import check_options
from kclone.app.offline import check_offline, load_offline, only_topic
from kclone.config.job import Job
from kclone.errors import Rejected, UsageError
from kclone.io.chunks import whole_rows
from kclone.io.csv_rows import CsvRows
from kclone.io.discovery.layout import profile_topic
from kclone.io.lines import JsonLines
from kclone.masking.checks.profile import Sample, TopicProfile
from kclone.masking.checks.rules import UNUSED_CHOICE
from kclone.masking.checks.sample_leaks import SampleLeaks
from kclone.masking.guard.writes import WriteCheck
from kclone.masking.guard.written import WrittenSchemas
from kclone.masking.kernel.batches import in_batches
from kclone.masking.records.fields import masker_for
from kclone.masking.records.rows import RowPlace, needs_the_key
from kclone.masking.records.spec import rules_of
from kclone.model.codes import Code
from kclone.model.findings import Finding
from kclone.model.records import Batch, StoredRecord

_LONGEST_WAIT = 10_000  # rows, for a rule's field to appear
_HINTS = {Code.TOPIC_UNMASKED.code: "give it rules", Code.FIELDS_FROM_SAMPLE.code: ""}  # a run's name its flags


@dataclass(frozen=True)
class RowFormat:
    at: str
    is_csv: bool
    delimiter: str


class Blocked(Exception):
    """Its findings have been reported."""


class RowMasking:
    """It tells of each finding once, and of each rejected row with its line's number."""

    def __init__(
        self,
        job: Job,
        rows: RowFormat,
        on_finding: Callable[[Finding], None],
        on_rejection: Callable[[int, Rejected], None],
    ) -> None:
        self._topic, self._rows, self._on_finding, self._on_rejection = (
            only_topic(job, "mask"),
            rows,
            on_finding,
            on_rejection,
        )
        self._masking, secret, self._store = load_offline(job, self._topic)
        if self._store and (rows.at or rows.is_csv):
            raise UsageError("--schema is for whole records as JSON lines", "Leave it out with --at and with CSV.")
        self._checks, self._secret = check_options(job, self._masking), secret or secrets.token_bytes(32)
        self._place = RowPlace(rows.at, tuple(rule for rule in rules_of(self._masking) if rule.selects(self._topic)))
        self._form = (
            CsvRows(rows.delimiter, self._place.type_of, self._place.named)
            if rows.is_csv
            else JsonLines(self._topic, self._store)
        )
        self._told: set[tuple[str, str]] = set()

    @property
    def empty_rows(self) -> int:
        """How many it has skipped that had several cells, with nothing in any."""
        return self._form.empty_rows if isinstance(self._form, CsvRows) else 0

    def masked(self, stream: io.BufferedIOBase) -> Iterator[bytes]:
        """Raises Blocked before it would give a row that must not get out."""
        batches = map(self._place.put_in, self._form.batches(whole_rows(stream, self._rows.is_csv)))
        with contextlib.ExitStack() as stack:
            held, profile, leaks = self._plan(batches, stack)
            if not held:
                yield self._form.written(held, profile.spec)
                return
            mask, sampled = self._masking_with(profile, leaks, stack), len(profile.sample)
            yield mask(held.between(0, sampled)) + mask(held.between(sampled, len(held)))
            yield from map(mask, batches)

    def _masking_with(
        self, profile: TopicProfile, leaks: SampleLeaks, stack: contextlib.ExitStack
    ) -> Callable[[Batch], bytes]:
        """The first batch must be the sample, so that the fields which it lacks count as new."""
        spec, written, known = profile.spec, WrittenSchemas(profile.spec), 0
        guard, learnt = leaks.guard.for_writing({self._topic: profile.field_names})
        stack.callback(guard.close)
        masker = in_batches(masker_for(spec, self._secret, written), self._secret)
        check = WriteCheck(guard, learnt, spec, written, self._secret)

        def mask(batch: Batch) -> bytes:
            nonlocal known
            copies = batch.between(0, len(batch))
            batch, copies = self._without(masker.mask(copies), batch, copies)
            masker.take_hits()
            found, unreadable = check.check(batch, copies, is_new=True) if batch else ([], {})
            if 0 < known < len(guard.spots.places):
                found += self._check_new_fields(batch)
            known = len(guard.spots.places) or 1
            self._report(found)
            return self._form.written(self._place.take_out(self._without(unreadable, batch, copies)[1]), spec)

        return mask

    def _plan(self, batches: Iterator[Batch], stack: contextlib.ExitStack) -> tuple[Batch, TopicProfile, SampleLeaks]:
        """Checks the first rows. While some rule has met no field, it holds them back and reads on."""
        held, size = [*next(filter(None, batches), ())], self._checks.sample
        while True:
            leaks = stack.enter_context(SampleLeaks())
            profile, findings = self._check(held[:size], leaks)
            is_waiting = not self._rows.is_csv and any(it.code == Code.RULE_UNMATCHED.code for it in findings)
            while (
                is_waiting
                and len(held) < min(4 * len(profile.sample), _LONGEST_WAIT)
                and (more := next(batches, None)) is not None
            ):
                held += more
            if not is_waiting or len(held) == len(profile.sample):
                break
            size = len(held)
        self._refuse_what_rows_cannot_match(profile)
        self._report(findings if held else [it for it in findings if it.code != Code.RULE_UNCHECKED.code])
        return Batch.of(held), profile, leaks

    def _check(self, rows: list[StoredRecord], leaks: SampleLeaks) -> tuple[TopicProfile, list[Finding]]:
        profile = profile_topic(Sample(rows), self._store, self._topic, self._masking)
        in_rows = {rule.line for rule in self._place.rules if rule.masks}
        may_apply = (lambda rule: rule.line in in_rows) if self._rows.at else (lambda rule: rule.masks)
        findings = check_offline(profile, self._masking, self._checks, self._secret, leaks, may_apply)
        return profile, [it for it in findings if not (self._rows.at and UNUSED_CHOICE in it.message)]

    def _check_new_fields(self, batch: Batch) -> list[Finding]:
        with SampleLeaks() as leaks:
            findings = self._check(list(batch), leaks)[1]
        return [item for item in findings if item.code in (Code.FIELD_LOOKS_PERSONAL.code, Code.FIELD_UNLISTED.code)]

    def _refuse_what_rows_cannot_match(self, profile: TopicProfile) -> None:
        has_keys = any(stored.key for stored in profile.sample.stored)
        for rule in sorted(self._place.rules, key=lambda rule: rule.line):
            where = f"{self._masking.rules_file}:{rule.line}"
            if rule.shifts_to_now:
                raise UsageError(f"{where}: shift by=to-now differs in every run", "Give it a number of days.")
            if needs_the_key(rule) and not has_keys:
                hint = "Give it per= with a field of the row, and copy the topic again with that rule."
                raise UsageError(f"{where}: {rule.masker.name} depends on the record's key, which a row lacks", hint)
            if rule.into and self._rows.is_csv:
                raise UsageError(f"{where}: into= would add a column", "Leave that rule out, or use JSON lines.")

    def _without(self, rejections: dict[int, Rejected], batch: Batch, copies: Batch) -> tuple[Batch, Batch]:
        for index in sorted(rejections):
            self._on_rejection(batch.offsets[index], rejections[index])
        return (batch.without(rejections), copies.without(rejections)) if rejections else (batch, copies)

    def _report(self, findings: list[Finding]) -> None:
        is_blocked = self._checks.blocks(findings)
        for finding in findings:
            finding.hint = _HINTS.get(finding.code, finding.hint)
        for finding in (it for it in findings if (it.code, it.path + it.message) not in self._told):
            self._told.add((finding.code, finding.path + finding.message))
            self._on_finding(finding)
        if is_blocked:
            raise Blocked
