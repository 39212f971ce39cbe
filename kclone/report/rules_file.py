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
    what = f"What {scan.adds_to} does not cover; add it at the end." if scan.adds_to else "Written by kclone scan."
    yield f"# {what} Review each line: a scan can miss personal data."
    for topic in scan.topics:
        if scan.adds_to and not topic.fields:
            continue
        yield ""
        yield f"# {topic.source}: {', '.join(topic.formats)}; {plural(topic.sampled, 'record')} sampled"
        yield from (f"# {item.message}" for item in scan.findings if item.topic == topic.source)
        if not topic.fields:
            yield "# It has no schema and no record to take fields from."
        width = min(40, max((len(field.path) for field in topic.fields), default=0))
        for field in topic.fields:
            remark = f"  # {field.remark}" if field.remark else ""
            yield f"{topic.source}:{field.path:<{width}}  {field.action:<20}{remark}"
    if scan.links:
        yield from (
            "",
            "# These look like foreign keys. Give them to preflight and run, to check them and keep them whole:",
        )
        yield from (f"#   --link {shlex.quote(link)}" for link in scan.links)
