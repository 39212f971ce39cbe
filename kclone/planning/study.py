"""What the source alone tells of a topic. Preflight, scan and verify all start here."""

import functools
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from kclone.fields import Field, Kind, Node
from kclone.formats.codecs import codec_for
from kclone.formats.framing import ID_HEADERS
from kclone.formats.inference import infer
from kclone.formats.plain import Plain, as_text
from kclone.formats.schema import Codec, SchemaError
from kclone.kafka.source import Ranges, Reader
from kclone.planning.discovery import Discovered, discover
from kclone.planning.sampling import Sample, take_sample
from kclone.records.layout import Framing, Layout
from kclone.registry.client import RegistryReader, Version
from kclone.registry.subjects import version_labels
from kclone.rules.paths import Part
from kclone.rules.renames import all_fields, find_renames
from kclone.rules.rule import Rule


@dataclass(frozen=True)
class Root:
    part: Part
    node: Node
    version: Version | None = None
    # Taken from framed records, so it only adds what their schemas leave open: JSON in strings, map entries.
    is_supplement: bool = False


@dataclass(frozen=True, eq=False)
class Study:
    sample: Sample
    found: dict[Part, Discovered]
    codecs: dict[int, Codec]  # by schema id
    unparsed: dict[int, str]  # by schema id, why; such a schema can still be copied
    layout: Layout

    @functools.cached_property
    def headers(self) -> list[dict[str, Any]]:
        """Each sampled header, as text where it is text."""
        pairs = (pair for _, _, headers in self.sample.records for pair in headers or ())
        return [{name: as_text(content or b"") or content or ""} for name, content in pairs if name not in ID_HEADERS]

    @property
    def values(self) -> dict[Part, list[Any]]:
        return {part: [*item.decoded, *item.unframed] for part, item in self.found.items()} | {
            Part.HEADER: self.headers
        }

    @functools.cached_property
    def roots(self) -> list[Root]:
        """Each version of its schemas, and what its sample shows beyond them."""
        roots = []
        for part, discovered in self.found.items():
            for version in (version for version in discovered.versions if version.id in self.codecs):
                roots += [
                    Root(part, node, version) for node in self.codecs[version.id].roots(discovered.layout.type_names)
                ]
            if discovered.unframed:
                node = infer(discovered.unframed)
                if discovered.layout.plain is Plain.JSON:  # a value as a whole cannot be dropped
                    node.branches = node.alternatives
                roots.append(Root(part, node))
            if discovered.decoded:
                names = {field.name for field in all_fields(root.node for root in roots)}
                roots.append(Root(part, infer(discovered.decoded, names), is_supplement=True))
        by_name = defaultdict(list)
        for name, content in (pair for header in self.headers for pair in header.items()):
            by_name[name].append(content)
        if fields := [Field(name, infer(contents)) for name, contents in by_name.items()]:
            roots.append(Root(Part.HEADER, Node(Kind.RECORD, "headers", fields=fields)))
        return roots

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
    reader: Reader,
    registry: RegistryReader | None,
    topic: str,
    ranges: Ranges,
    size: int,
    rules: tuple[Rule, ...],
    unlisted: str,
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
    layout = Layout(topic, mine, {part: found[part].layout for part in found}, find_renames(roots), unlisted)
    keys = layout.parts[Part.KEY]
    if (
        registry
        and keys.framing is Framing.NONE
        and layout.cursor(Part.KEY).live > layout.cursor(Part.KEY, tags=False).live
    ):
        # Only tags reach the keys, and a framed key that the sample missed may have some.
        layout.parts[Part.KEY] = replace(keys, framing=Framing.SOME)
    return Study(sample, found, codecs, unparsed, layout)
