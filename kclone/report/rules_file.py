"""A scan as a rules file."""

import shlex
from collections.abc import Iterator

from kclone.model.report import Scan
from kclone.model.wording import plural


def rules_file_lines(scan: Scan) -> Iterator[str]:
    """A comment may quote a schema, whose text must not be able to start a line of its own."""
    for line in _lines(scan):
        yield "".join(character if character.isprintable() else "?" for character in line).rstrip()


def _lines(scan: Scan) -> Iterator[str]:
    if scan.adds_to:
        yield f"# What {scan.adds_to} does not cover; add it at the end."
    else:
        yield "# Written by kclone scan. Only the fields marked harmless are copied as they are."
        yield "# Review the lines marked REVIEW, and write keep for a field that you know to be safe."
        yield "unlisted fail"
    for topic in scan.topics:
        if scan.adds_to and not topic.fields:
            continue
        yield ""
        yield f"# {topic.source}: {', '.join(topic.formats)}; {plural(topic.sampled, 'record')} sampled"
        yield from (f"# {item.message}" for item in scan.findings if item.topic == topic.source)
        yield from (f"# REVIEW: preflight will report {finding}" for finding in topic.unsettled)
        if not topic.fields:
            yield "# It has no schema and no record to take fields from."
        width = min(40, max((len(field.path) for field in topic.fields), default=0))
        for field in topic.fields:
            remark = f"  # {'REVIEW: ' if field.needs_review else ''}{field.remark}" if field.remark else ""
            if field.action:
                yield f"{topic.source}:{field.path:<{width}}  {field.action:<20}{remark}"
            else:
                yield f"# {topic.source}:{field.path} keep{remark}. The run stops until it has a rule."
    if scan.links:
        yield from (
            "",
            "# These look like foreign keys. Give them to preflight and run, to check them and keep them whole:",
        )
        yield from (f"#   --link {shlex.quote(link)}" for link in scan.links)
