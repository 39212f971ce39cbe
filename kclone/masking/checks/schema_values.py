"""Finds real values in schemas, which go to the target's registry as they are."""

import re
from collections import defaultdict

from kclone.maskers.detectors import detected_spans
from kclone.masking.checks.coverage import RuleMatch
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.guard.guard import Guard
from kclone.masking.rules.rule import Rule
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.records import Part
from kclone.model.schemas import Version, version_labels
from kclone.model.wording import all_of

_PLACEHOLDER = re.compile(r'(?i)"(?:example|sample|dummy)[ _-][\w -]*"')  # such as "example_user"


class SchemaValues:
    """For one topic. It keeps no record, so that the samples of many topics are never in memory together."""

    def __init__(self, profile: TopicProfile, takes: dict[Rule, list[RuleMatch]]) -> None:
        self._topic = profile.spec.topic
        self._versions = [
            *profile.spec.schemas.versions(Part.KEY, Part.VALUE),
            *(root.version for root in profile.roots if root.version and not root.version.id),
        ]
        self._quoting: dict[str, list[Version]] = defaultdict(list)  # by a masked field's path
        for take in (take for rule, mine in takes.items() if rule.masks for take in mine):
            field = take.place.field
            if field and take.tree.version and (field.has_examples or _looks_real(field.default)):
                self._quoting[take.place.path].append(take.tree.version)

    def report(self, guard: Guard, findings: Findings) -> None:
        """Once the guard has learnt every topic's sample."""
        for version in self._versions:
            for schema in version.schema.closure():
                # A Protobuf descriptor is base64, and has no comments or examples.
                text = _PLACEHOLDER.sub("", f"{schema.text} {schema.public_metadata}")
                for topic, path in guard.origins_in(text):
                    self._quoting[path if topic == self._topic else f"{topic}:{path}"].append(version)
        if self._quoting:
            message = f"its schemas quote values of the masked {all_of(self._quoting)}, and are copied as they are"
            versions = version_labels(version for found in self._quoting.values() for version in found)
            findings.about(self._topic).add(Code.SCHEMA_HOLDS_VALUE, message, versions=versions, paths=self._quoting)


def _looks_real(default: object) -> bool:
    """Most defaults are placeholders: empty, zero, "unknown"."""
    return isinstance(default, str) and (
        bool(detected_spans(default)) or (default.istitle() and " " in default.strip())
    )
