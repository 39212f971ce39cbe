"""Plans one topic."""

from dataclasses import dataclass

from kclone.clients import Clients
from kclone.formats.codecs import codec_for
from kclone.formats.schema import Codec, SchemaError
from kclone.job import Job
from kclone.kafka.source import Reader
from kclone.plan import Destination, TopicPlan
from kclone.planning.coverage import Coverage, Take, version_labels
from kclone.planning.destination import plan_destination
from kclone.planning.discovery import Discovered, discover
from kclone.planning.findings import Findings
from kclone.planning.registry_checks import check_registrations
from kclone.planning.rule_checks import Unused, check_rules, why_unused
from kclone.planning.sampling import take_sample
from kclone.planning.trial import try_sample
from kclone.records.layout import Framing, Layout
from kclone.records.translation import registration
from kclone.registry.copier import Registration
from kclone.report.model import PlannedRange, PlannedRule, PlannedTopic, Severity
from kclone.rules.paths import Part
from kclone.rules.renames import find_renames
from kclone.rules.rule import Rule


@dataclass(frozen=True)
class TopicPlanner:
    job: Job
    clients: Clients
    reader: Reader
    rules: tuple[Rule, ...]
    secret: bytes

    def plan(self, topic: str, findings: Findings) -> tuple[TopicPlan, dict[Rule, Unused]]:
        """Also says why each of its rules that took nothing did not."""
        job, source, registry = self.job, self.clients.source, self.clients.source_registry
        ranges = self._freeze_ranges(topic, findings)
        sample = take_sample(self.reader, topic, ranges, job.sample)
        settings = source.topic_settings(topic)
        shown = PlannedTopic(topic, job.target_name(topic), [PlannedRange(p, *span) for p, span in ranges.items()])
        shown.sampled = len(sample.records) + sample.unreadable
        destination = plan_destination(
            self.clients.target,
            shown.target,
            source.partition_counts[topic],
            settings,
            sample.timestamps,
            findings,
        )
        shown.creates_target = not destination.exists

        rules = tuple(rule for rule in self.rules if rule.selects(topic))
        found = discover(registry, topic, sample.records)
        codecs = _parse_schemas(found, Layout(topic, rules), findings)
        roots = [
            root
            for part in found.values()
            for version in part.versions
            if version.id in codecs
            for root in codecs[version.id].roots(part.layout.type_names)
        ]
        layout = Layout(topic, rules, {part: found[part].layout for part in found}, find_renames(roots))
        shown.formats = ["raw bytes"] if job.raw else _formats(found, codecs)

        coverage = Coverage(layout, found, codecs, sample.records if rules else [])
        is_compacted = destination.is_compacted or bool(settings and "compact" in settings["cleanup.policy"].value)
        takes = check_rules(coverage, is_compacted, findings)
        trial = try_sample(job, layout, self.secret, registry, sample, findings)
        for rule, mine in takes.items():
            fields = list(
                dict.fromkeys(
                    take.place.path for take in mine if not take.tree.is_supplement or "@json" in take.place.path
                )
            )
            fields = fields or ([rule.path.text] if mine else [])
            shown.rules.append(
                PlannedRule(
                    rule.line,
                    rule.path.text,
                    rule.action,
                    fields,
                    trial.matched[rule.line],
                    trial.previews[rule],
                )
            )
            if (
                mine
                and shown.sampled
                and rule.masks
                and not rule.strings_only
                and not trial.matched[rule.line]
                and all(take.place.in_named_entry for take in mine)
            ):
                findings.add(
                    "warning",
                    "rule-entry-unseen",
                    "no sampled record has this map entry",
                    "check its spelling",
                    rule,
                )
        self._check_unmasked(found, takes, layout, findings)
        self._choose_partitioning(shown, destination, layout, takes, findings)
        registrations = self._plan_registrations(layout, shown.target, found, findings)
        unused = {rule: why_unused(rule, coverage) for rule, mine in takes.items() if not mine}
        return TopicPlan(shown, layout, destination, registrations), unused

    def _freeze_ranges(self, topic: str, findings: Findings) -> dict[int, tuple[int, int]]:
        source = self.clients.source
        partitions = range(source.partition_counts[topic])
        # Asked first, so that records which arrive between the two requests do not pass for a transaction.
        written = source.bounds(topic, partitions, committed=False)
        ranges = source.bounds(topic, partitions)
        for partition, (_, end) in ranges.items():
            if end < written[partition][1]:
                message = f"partition {partition} stops at the stable offset {end}: a transaction is open there"
                findings.add("note", "open-transaction", message)
        return ranges

    def _check_unmasked(
        self, found: dict[Part, Discovered], takes: dict[Rule, list[Take]], layout: Layout, findings: Findings
    ) -> None:
        values = found[Part.VALUE]
        if self.rules and not any(takes.values()) and all(rule.topic != layout.topic for rule in takes):
            hint = f"add rules, or mark it as reviewed with {layout.topic}:** keep"
            findings.add("warning", "topic-unmasked", "no rule takes any field, so the topic is copied clear", hint)
        if layout.cursor(Part.VALUE).live and values.unframed:
            message = "the values are plain JSON with no schema, so their fields are taken from the sample"
            findings.add("note", "fields-from-sample", message)
        if values.looks_framed and not self.job.raw and values.layout.framing is Framing.NONE:
            if self.clients.source_registry is None:
                findings.add(
                    "error",
                    "registry-missing",
                    "the values look framed, and no registry is given",
                    "give --source-registry and --target-registry, or --raw",
                )
            elif contexts := [
                name for name in self.clients.source_registry.subjects if name.endswith(f":{layout.topic}-value")
            ]:
                hint = f"add /contexts/{contexts[0].split(':')[1]} to --source-registry"
                findings.add("error", "registry-context", f"its schemas are in another context, as {contexts[0]}", hint)
            elif not layout.cursor(Part.VALUE).live:
                message = "the values look framed, but the source registry lacks their schemas, so their ids are kept"
                findings.add("warning", "registry-missing", message, "check --source-registry")

    def _choose_partitioning(
        self,
        shown: PlannedTopic,
        destination: Destination,
        layout: Layout,
        takes: dict[Rule, list[Take]],
        findings: Findings,
    ) -> None:
        masks_key = layout.cursor(Part.KEY, tags=False).live or any(
            rule.masks and take.tree.part is Part.KEY for rule, mine in takes.items() for take in mine
        )
        count = self.clients.source.partition_counts[shown.source]
        if self.job.partitioning == "hash" or (
            self.job.partitioning == "auto" and (masks_key or count != destination.partitions)
        ):
            shown.partitioning = "hash"
        elif destination.partitions < count:
            message = f"the target topic has {destination.partitions} partitions and the source has {count}"
            findings.add("error", "target-partitions", message, "use --partitioning hash, or add partitions")

    def _plan_registrations(
        self, layout: Layout, target_topic: str, found: dict[Part, Discovered], findings: Findings
    ) -> dict[Part, list[Registration]]:
        registry, copier = self.clients.source_registry, self.clients.copier
        if not registry or not copier:
            return {}
        try:
            planned = {
                part: [
                    registration(layout, target_topic, part, version, version.id in discovered.ids_in_use)
                    for version in discovered.versions
                ]
                for part, discovered in found.items()
            }
        except SchemaError as error:
            findings.add("error", "schema-invalid", f"a schema cannot be extended for into=: {error}")
            return {}
        check_registrations(registry, copier, [item for items in planned.values() for item in items], findings)
        return planned


def _parse_schemas(found: dict[Part, Discovered], layout: Layout, findings: Findings) -> dict[int, Codec]:
    """By id. A schema that no rule looks into needs no parsing to be copied."""
    codecs = {}
    for part, discovered in found.items():
        is_masked = layout.cursor(part).live
        for version in discovered.versions:
            label = version_labels([version])
            try:
                codecs[version.id] = codec_for(version.schema)
            except SchemaError as error:
                if is_masked:
                    severity: Severity = (
                        "warning" if version.deleted and version.id not in discovered.ids_in_use else "error"
                    )
                    findings.add(severity, "schema-invalid", f"the schema cannot be read: {error}", versions=label)
                continue
            for note in codecs[version.id].notes if is_masked else ():
                findings.add("warning", "schema-incomplete", note, versions=label)
    return codecs


def _formats(found: dict[Part, Discovered], codecs: dict[int, Codec]) -> list[str]:
    formats = []
    for part in (Part.VALUE, Part.KEY):
        for history in found[part].histories.values():
            name = codecs[history[-1].id].format_name if history[-1].id in codecs else history[-1].schema.type
            formats.append(f"{name}{' keys' if part is Part.KEY else ''} ({version_labels(history)[0]})")
    if not found[Part.VALUE].histories:
        formats.insert(0, "plain JSON" if found[Part.VALUE].unframed else "no schema")
    return formats
