"""Where else an erasure list's ids may be: in other fields of the source, and as pseudonyms in the copy."""

import dataclasses
import io
import itertools
from collections.abc import Iterable, Mapping

from kclone.masking.checks.debezium import BOTH_ROWS
from kclone.masking.checks.id_names import id_name, word_stem
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.checks.unlisted import Fields
from kclone.masking.checks.unlisted_field import UnlistedField
from kclone.masking.choosing.checks.fields import described, id_masker, rules_on, sampled_ids
from kclone.masking.choosing.erased_ids import ErasedIds
from kclone.masking.choosing.ids import WHOLE_KEY
from kclone.masking.pii.words import words_of
from kclone.masking.rules.rule import Rule
from kclone.model.choices import Choices, End, Link
from kclone.model.fields import Kind

_ID_KINDS = (Kind.STRING, Kind.INTEGER, Kind.DECIMAL)
_TELLING_TEXT, _TELLING_ID, _TELLING_NUMBER = 5, 5, 9  # shorter ones are in unrelated fields by chance


def fields_to_search(end: End, ids: ErasedIds, choices: Choices, profiles: Mapping[str, TopicProfile]) -> list[End]:
    """Those whose name says that they hold such ids, and those whose values look like ids too long to be chance."""
    if len(end.paths) > 1:
        return []
    listed = id_name(end.topic, end.paths[0])
    forms = {_form(text) for text in (*sampled_ids(end, profiles[end.topic]), *itertools.islice(ids.spellings(), 1000))}
    # A link says whose ids its child holds, and so does a name that is another topic's.
    explained = {end, *(link.child for link in choices.links if link.selects or link.parent != end)}
    of_topics = {name.entity for topic in profiles if (name := id_name(topic, WHOLE_KEY))}

    def may_hold(topic: str, field: UnlistedField) -> bool:
        named = id_name(topic, field.path)
        is_a_persons = field.evidence and field.evidence.kind == "id" and field.evidence.entity
        if listed and named and (named.refers_like(listed) or (is_a_persons and named.entity not in of_topics)):
            return True
        is_others_key = field.path == WHOLE_KEY and topic != end.topic
        if listed and is_others_key and listed.entity in map(word_stem, words_of(topic.rpartition(".")[2])):
            return True  # as in `customer-profiles`
        held = {_form(str(value)) for value in field.values} or forms
        return any(_is_telling(form, bool(named)) for form in held & forms)

    found = []
    for topic, profile in profiles.items():
        for field in Fields(profile, ()).unlisted():
            if not _is_id_type(field) or _as_linked(topic, field.path) in explained or not may_hold(topic, field):
                continue
            if any(_keeps_identity(rules) for rules in rules_on(field.path, profile)):
                found.append(End(topic, (field.path,)))
    return found


def missing_links(choices: Choices, profiles: Mapping[str, TopicProfile]) -> list[Link]:
    """Foreign keys, by their names, to the topics that lose records to an erasure list. They select nothing."""
    names = {
        _as_linked(topic, field.path): name
        for topic, profile in profiles.items()
        for field in sorted(Fields(profile, ()).unlisted(), key=lambda field: field.path.startswith("@"))
        if _is_id_type(field) and (name := id_name(topic, field.path))
    }
    known = {link.child for link in choices.links} | {erasure.end for erasure in choices.erasures}
    known |= {_as_linked(end.topic, end.paths[0]) for erasure in choices.erasures for end in erasure.also_searched}
    affected = choices.with_descendants(erasure.end.topic for erasure in choices.erasures)
    entities = {topic: name.entity for topic in affected if (name := id_name(topic, WHOLE_KEY))}
    own_ids = [end for end, name in names.items() if entities.get(end.topic) == name.entity]
    links = []
    for child, name in names.items():
        parent = next((end for end in own_ids if end.topic != child.topic and name.refers_like(names[end])), None)
        if parent and child not in known and any(map(_keeps_identity, rules_on(child.paths[0], profiles[child.topic]))):
            links.append(Link(child, parent, selects=False))
    return links


def _as_linked(topic: str, path: str) -> End:
    """In a link, `after` stands for both rows of a change event."""
    return End(topic, (path.replace(BOTH_ROWS, "after"),))


def _is_id_type(field: UnlistedField) -> bool:
    is_named = field.segments and not field.is_debeziums
    return bool(is_named) and any((node.logical or node).kind in _ID_KINDS for node in field.nodes)


def _keeps_identity(rules: Iterable[Rule]) -> bool:
    """A pseudonym still singles the person out. A dropped or blanked value does not."""
    masking = (rule for rule in rules if described(rule) != "keep" and not rule.strings_only)
    return all(rule.keeps_distinct for rule in masking)


def _form(text: str) -> tuple[bool, bool, int]:
    """Whether it is an email, whether it is a number, and its length."""
    return (True, False, 0) if "@" in text else (False, text.isdecimal(), len(text))


def _is_telling(form: tuple[bool, bool, int], is_named_like_an_id: bool) -> bool:
    is_email, is_number, length = form
    if not is_number:
        return is_email or length >= _TELLING_TEXT
    return length >= (_TELLING_ID if is_named_like_an_id else _TELLING_NUMBER)


def ids_in_copy(
    ids: ErasedIds, end: End, more_spellings: Iterable[str], profile: TopicProfile, secret: bytes | None
) -> ErasedIds | None:
    """The list as the copy would have its ids. None if they cannot be recognised there."""
    if not (mask := id_masker(end, profile, secret)):
        return None
    rules = (rule for path in end.paths for its in rules_on(path, profile) for rule in its)
    # An earlier run may have left the ids clear. Under permute, though, a clear id is also another's pseudonym.
    also_clear, lines = not any(rule.masker.lifelike for rule in rules), io.BytesIO()
    for text in itertools.chain(ids.spellings(), more_spellings):
        for found in filter(None, {mask(text), text if also_clear else None}):
            lines.write(found.replace("\n", " ").encode(errors="replace") + b"\n")
    return ErasedIds(dataclasses.replace(ids.listed, lines=lines.getvalue()), [[] for _ in end.paths])
