"""Links, filters and erasure lists, in words."""

from collections.abc import Iterator

from kclone.model.choices import Choices
from kclone.model.report import Verification
from kclone.model.wording import plural


def choice_lines(choices: Choices, verification: Verification | None) -> Iterator[tuple[str, str]]:
    """Each with its label."""
    orphans = {item.link: item for item in (verification.links if verification else ())}
    in_copy = {item.end: item.in_copy for item in (verification.erasures if verification else ())}
    linked = [end.topic for link in choices.links for end in (link.parent, link.child)]
    if topics := choices.parents_first(list(dict.fromkeys([*linked, *choices.order]))):
        yield "copy", "; ".join(_share_of(topic, choices) for topic in topics)
    for link in choices.links:
        text = str(link) + ("" if link.selects else "; it selects nothing")
        text += "" if link.dangling is None else f", and leaves {plural(link.dangling, 'record')} dangling"
        if found := orphans.get(str(link)):
            text += f"; orphans: {found.source_orphans:,} on the source, {found.target_orphans:,} in the copy"
        yield "link", text
    for topic, conditions in choices.where.items():
        yield from (("where", f"{topic}:{condition}") for condition in conditions)
    for erasure in choices.erasures:
        text = f"{erasure.end}: {plural(erasure.ids, 'id')} in {erasure.file}"
        text += f" (SHA-256 {erasure.sha256})" if erasure.sha256 else ""
        text += "" if erasure.matched is None else f", {erasure.matched:,} matched"
        if (count := in_copy.get(str(erasure.end))) is not None:
            text += f"; {plural(count, 'record') if count else 'none'} in the copy"
        elif verification:
            text += "; the target holds records that could not be searched for them"
        yield "erase", text


def _share_of(topic: str, choices: Choices) -> str:
    if topic not in choices.order:
        return f"all of {topic}"
    count = choices.counts.get(topic)
    return f"{count.chosen:,} of {count.records:,} {topic}" if count else f"a part of {topic}"
