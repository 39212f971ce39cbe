"""What the source alone tells of a topic. Preflight, scan and verify all start here."""

from dataclasses import dataclass

from kclone.formats.codecs import codec_for
from kclone.formats.schema import Codec, SchemaError
from kclone.kafka.source import Ranges, Reader
from kclone.planning.discovery import Discovered, discover
from kclone.planning.sampling import Sample, take_sample
from kclone.records.layout import Layout
from kclone.registry.client import RegistryReader
from kclone.registry.subjects import version_labels
from kclone.rules.paths import Part
from kclone.rules.renames import find_renames
from kclone.rules.rule import Rule


@dataclass(frozen=True)
class Study:
    sample: Sample
    found: dict[Part, Discovered]
    codecs: dict[int, Codec]  # by schema id
    unparsed: dict[int, str]  # by schema id, why; such a schema can still be copied
    layout: Layout

    @property
    def formats(self) -> list[str]:
        formats = []
        for part in (Part.VALUE, Part.KEY):
            for history in self.found[part].histories.values():
                codec = self.codecs.get(history[-1].id)
                name = codec.format_name if codec else history[-1].schema.type
                formats.append(f"{name}{' keys' if part is Part.KEY else ''} ({version_labels(history)[0]})")
        if not self.found[Part.VALUE].histories:
            formats.insert(0, "plain JSON" if self.found[Part.VALUE].unframed else "no schema")
        return formats


def study_topic(
    reader: Reader, registry: RegistryReader | None, topic: str, ranges: Ranges, size: int, rules: tuple[Rule, ...]
) -> Study:
    sample = take_sample(reader, topic, ranges, size)
    found = discover(registry, topic, sample.records)
    codecs, unparsed, roots = {}, {}, []
    for part in found.values():
        for version in part.versions:
            try:
                codecs[version.id] = codec_for(version.schema)
                roots += codecs[version.id].roots(part.layout.type_names)
            except SchemaError as error:
                unparsed[version.id] = str(error)
    mine = tuple(rule for rule in rules if rule.selects(topic))
    layout = Layout(topic, mine, {part: found[part].layout for part in found}, find_renames(roots))
    return Study(sample, found, codecs, unparsed, layout)
