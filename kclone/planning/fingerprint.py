"""All that must stay the same for a run to carry on from an earlier one, by what a message calls each part.

The marks on `Job`'s fields say which flags count. This adds the content behind those that name a file or a server.
State files and positions store these texts, so a part's name and its form must stay. A new part is safe to add.
"""

import hashlib
from collections.abc import Iterable, Mapping

from kclone.io.registry.files import files_for
from kclone.io.servers import framing_of
from kclone.io.upgrades import FILTERS
from kclone.masking.checks.profile import TopicProfile
from kclone.masking.records.spec import rules_of
from kclone.masking.rules.rule import hash_of
from kclone.model.plan import TopicPlan
from kclone.model.records import Part
from kclone.model.schemas import SchemaFile
from kclone.planning.context import Context


def changed_parts(stored: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [what for what, text in now.items() if stored.get(what, text) != text]


def of_run(context: Context) -> dict[str, str]:
    """For --resume. The clusters and the topics' names are in the state file's name."""
    options, servers = context.options, context.servers
    schemas = [(file.topic, file.part, *_content(file)) for file in servers.endpoints[0].schema_files]
    return {
        "the rules": hash_of(rules_of(options.masking)),
        "the secret": context.secret_digest,
        **options.binding.for_resume,
        "a link, a filter or an erasure list": options.choices.written,
        "--schema": hashlib.sha256(repr(schemas).encode()).hexdigest() if schemas else "",
        "--exactly-once": str(options.writing.is_transactional),
        "--source-registry": servers.source_registry.address if servers.source_registry else "",
        "--target-registry": servers.copier.target.address if servers.copier else "",
    }


def of_topic(context: Context, plan: TopicPlan, profile: TopicProfile) -> dict[str, str]:
    """For --incremental. Only what applies to this topic counts."""
    options, (source, target) = context.options, context.servers.endpoints
    masking, keys = options.masking, profile.spec.layout[Part.KEY]
    subjects = (f"{plan.source}-{part}" for part in (Part.KEY, Part.VALUE))
    parts: dict[str, object] = {
        "the rules": (hash_of(profile.spec.rules), masking.unlisted, masking.keep_unknown_fields, masking.raw),
        "the secret": context.secret_digest if profile.spec.all_rules else "",
        # Anyone may read a position, and the secret keeps them from testing guesses of erased ids against it.
        FILTERS: (filters_of(context, plan), context.secret_digest if options.choices.written else ""),
        "--schema": [_content(file) for subject in subjects for file in files_for(source.schema_files, subject)],
        "the target's framing": framing_of(target.registry),
        **options.binding.for_increments,
        "the source topic's id": (plan.source, plan.source_id),
    }
    if any(stored.key for stored in profile.sample.stored):
        parts["the keys' format"] = str(keys.plain), keys.window_bytes
    return {what: short_hash(part) for what, part in parts.items()}


def filters_of(context: Context, plan: TopicPlan) -> Iterable[str]:
    return context.options.topics.scope(plan.source).written, plan.subset_by, context.options.choices.written


def short_hash(part: object) -> str:
    return hashlib.sha256(repr(part).encode()).hexdigest()[:12]


def _content(file: SchemaFile) -> tuple[object, list[str]]:
    return file.schema.bare, [schema.text for schema in file.schema.closure()]
