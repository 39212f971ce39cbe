"""The code of every finding, with its usual severity, its meaning and its fix. The troubleshooting page lists them."""

from enum import Enum
from typing import Literal

# A risk means that personal data gets out, or that the copy is short, wrong or soon gone. It blocks until accepted.
Severity = Literal["error", "risk", "warning", "note"]


# fmt: off
class Code(Enum):
    # Topics
    TOPIC_MISSING = ("error", "a name or glob in --topic matches no topic",
        "check the name, and that the source user may describe it")
    EXCLUDE_UNUSED = ("warning",
        "a name or glob in --exclude matches no topic; it is a risk if a topic with nearly that name would be copied",
        "correct it, or remove it")
    RENAME_UNUSED = "error", "--rename names a topic that is not selected", "select it with --topic"
    RANGE_UNUSED = ("error", "a [topics] table, --subset, --subset-by or --schema names no topic",
        "correct the name, or remove it")
    SAME_TOPIC = ("error", "the run would write to one of its own source topics",
        "check --target, or use --prefix or --rename")
    SETTINGS_IGNORED = ("note", "some client settings have no effect on kclone",
        "nothing, or remove them from the properties file")
    SOURCE_SETTINGS_HIDDEN = ("warning",
        "the source user may not read the topic's configs, so the target gets its brokers' defaults",
        "grant DescribeConfigs on the topic")
    TOPIC_SKIPPED = ("warning", "no rule covers the key of a new topic, so it is left out and the run exits with 4",
        "add the rules that kclone scan --rules writes for it, or --exclude it")
    SKEW = ("note", "one partition holds much of the data, and only one worker can copy it",
        "do not add workers; they will not help")
    NO_KERNEL = ("note", "this large job will mask in Python alone, which takes two to four times as long",
        "install Rust and then kclone again, and leave KCLONE_NATIVE unset")

    # The target
    TARGET_ON_SOURCE = ("warning", "the run writes to an existing topic on the source's own cluster",
        "check --target and --rename")
    TARGET_SHARED = "error", "two topics would get the same name on the target", "change --rename"
    TARGET_NAME = "error", "a target topic's name is too long", "use --rename"
    TARGET_NOT_EMPTY = ("error", "a target topic already holds records",
        "give --if-exists replace or append, or --prefix for a new topic; after an interruption, give --resume")
    TARGET_NOT_CREATABLE = ("error", "the target refuses to create or describe a topic",
        "create the topic by hand, empty")
    TARGET_CONFIG = ("error", "the target refuses a topic config, or a change to one",
        "leave it out with --topic-config KEY=, or give it a value that the target takes")
    TARGET_NOT_WRITABLE = ("error", "replace could empty a topic that the target user may not write to",
        "grant Write on the topic")
    TARGET_PARTITIONS = ("error", "the target topic has fewer partitions than the source",
        "use --partitioning hash, or add partitions")
    TARGET_UNCONFIRMED = ("error", "--confirm-target is missing, or is the id of another cluster",
        "check that --target is the test cluster, then give its id")
    TARGET_REFUSES = ("warning",
        "the target topic's configs refuse some sampled records; it is an error if they refuse all",
        "change the config that the finding names")
    TARGET_CLEANUP_POLICY = ("risk", "only one of the source and target topics is compacted",
        "change it, or delete the topic and let kclone create it")
    TARGET_TIMESTAMPS = ("risk", "the target topic will overwrite every timestamp",
        "set its message.timestamp.type to CreateTime")
    TARGET_EXPIRES_DATA = ("risk", "the target topic's retention would delete the copy much sooner than new records",
        "give --topic-config retention.ms=-1")
    REPLACE_INCOMPLETE = ("error",
        "replace would give up the old copy for a much smaller one: most records, or more than --max-rejects, are "
        "rejected", "mend the rejections first")
    APPEND_NEW_SALT = ("risk",
        "with no secret each run gives a key another pseudonym, so a compacted topic would hold each entity twice",
        "give a secret and replace the topic once, or use --if-exists replace")
    KEY_SPLIT = ("risk",
        "a key of a compacted topic is in several partitions, which the copy merges, so it may end on an old value",
        "give --partitioning keep, which leaves each record in its partition")
    KEY_PLACEMENT = ("warning", "producers on the target would put a key in another partition than the copy does",
        "use --partitioning hash if your producers hash keys as Java does")

    # Ranges, subsets and resuming
    OPEN_TRANSACTION = ("risk",
        "a transaction stayed open on the source, so its partition is copied only up to there",
        "let it end, or abort it if its producer is gone")
    RANGE_CUTS_STATE = ("warning", "the topic is compacted, and the range leaves out part of its state",
        "copy it in full, with an empty [topics] table for it in a job file")
    RANGE_EMPTY = ("warning",
        "the topic has records, but none is in the range; it is a risk if replace would then copy nothing at all",
        "widen the range, or exclude the topic")
    RANGE_PARTITIONS = "warning", "--partitions names a partition that does not exist", "correct --partitions"
    SUBSET_PATH = "error", "--subset-by names a field that is missing or cannot be an id", "name a text or number field"
    SUBSET_KEYLESS = ("warning", "some records have no key, so the subset picks them by offset",
        "name a field with --subset-by")
    SUBSET_BY_KEY = ("note",
        "the subset is chosen by key, so a record may refer to one in another topic that is left out",
        "give --link if records must find each other")
    RESUMING = "note", "the run carries on an interrupted one, with its ranges and pseudonyms", "nothing"
    RESUME_NOTHING = ("note", "there is no interrupted run to resume; under append that is an error",
        "check --state-dir, or leave out --resume")
    RESUME_CHANGED = ("error", "the job, a topic or a registry has changed since the run was interrupted",
        "undo that, or start again without --resume")
    RESUME_RANGE = ("warning", "no range is given, but the interrupted run had one, and that range still applies",
        "to copy everything, start again without --resume")

    # Links, filters and erasure lists
    CHOICE_TOPIC = ("error", "--link, --where or --exclude-entities names a topic that is not selected",
        "correct the name, or select it with --topic")
    CHOICE_PATH = ("error",
        "a link, a condition or an erasure list names a missing field, or a value that its field cannot have",
        "correct the path or the value")
    CHOICE_UNDECIDED = ("warning",
        "a filter or link cannot be decided for some sampled records; it is an error if that is so for most",
        "correct the condition; such records are rejected")
    CHOICE_INCREMENTAL = ("error", "the choice of entities cannot be carried from one increment to the next",
        "use --if-exists replace in place of --incremental or --follow; see docs/choosing.md")
    CHOICE_EMPTY = ("risk",
        "no record passes the topic's filters and links, or a value in --where only nearly matches the records'",
        "check the values in --where, and their letter case")
    CHOICE_VERSION_UNCOVERED = ("risk",
        "some schema versions lack the field that a filter, link, subset or erasure list names, and have another",
        "if it has another name there, name both, as in {old,new}")
    GUARD_SLOW = "note", "without the native kernel, the guard checks each record in Python", "install kclone with Rust"
    FIRST_PASS_PENDING = ("note",
        "some checks need every record; the run makes them before it writes", "give preflight --guard full")
    LINK_MASKED = ("error", "the two ends of a link are masked differently, so they would no longer join",
        "give both the same action and options")
    LINK_UNMATCHED = ("risk",
        "the children of a link do not find their parents, or find two that disagree, so the wrong ones are copied",
        "check the link's fields, and their order")
    LINK_CYCLE = ("warning", "the link is within one topic or closes a cycle, so it selects nothing",
        "the report counts the records that it leaves without a parent")
    ERASURE_ID = "error", "an id in the erasure list cannot fit its field's type", "correct that line"
    ERASURE_LIST = ("note", "the erasure list's first line was taken for a header; an empty list is a risk",
        "check whatever writes the list")
    ERASURE_UNLIKE = ("risk", "an id in the erasure list only nearly matches a record's, or looks unlike them all",
        "write each id alone on its line, as the records have it; a binary key is written in hex, or as a UUID")
    ERASURE_UNLINKED = ("risk", "records that would be copied have an id of the erasure list, or name an erased record",
        "give that field a --link or an --exclude-entities of its own")
    ERASURE_ON_TARGET = ("risk",
        "the target topic has an id of the erasure list from an earlier run, or cannot be searched for them",
        "run once with --if-exists replace")

    # Snapshots
    SNAPSHOT_EXISTS = ("error", "the folder already holds a snapshot",
        "give --if-exists replace, which keeps it until the new one is whole, or another folder")
    SNAPSHOT_DAMAGED = ("error", "a file of the snapshot is missing, cut or altered, or is from a later kclone",
        "copy the snapshot again, or export a new one")
    SNAPSHOT_SETTINGS = ("note", "some of the job's settings are for an export, and restore does not use them",
        "nothing")

    # Incremental runs, groups and tombstones
    INCREMENTAL_CHANGED = ("error",
        "something has changed since the last run, so this one cannot carry on; under replace it is a note",
        "give --if-exists replace, which then copies the topic anew")
    INCREMENTAL_APPENDS = ("risk",
        "the target has records but no position, so all is appended; a position expires after 7 days without a run",
        "if an earlier run copied these records, give --if-exists replace")
    INCREMENTAL_GAPS = ("risk",
        "earlier runs rejected or lost records, so the copy lacks them; the run still copies, and exits with 4",
        "mend the cause, and run once with --if-exists replace and without --incremental")
    INCREMENTAL_PARTITIONS = ("error", "the target topic has too few partitions to keep the source's offsets in",
        "give it one partition for every 200 of the source's")
    GROUP_MISSING = ("error", "no group that --groups names has committed an offset in the topics",
        "check the name, and that the source user may describe the group")
    GROUP_ACTIVE = "error", "a group of --groups has members on the target", "stop them, or leave the group out"
    GROUP_KIND = ("error", "the target has a group of that name which may not take a consumer's offsets",
        "delete that group on the target, or leave it out")
    GROUP_MOVED = ("error", "the topic's records change partition, so no offset can stand for a group's",
        "give --partitioning keep, or leave the group or the topic out")
    GROUP_BEHIND = ("error", "a group has not consumed what an earlier --incremental run copied",
        "leave the group out, or copy the topic anew without --incremental")
    TOMBSTONES_UNMASKED = ("error",
        "the target's old keys are not masked, and their tombstones would repeat them; if it is unsure, it is a risk",
        "run once without --tombstone-missing, and empty the sinks by hand")

    # Schemas
    REGISTRY_MISSING = ("error", "keys or values look framed, but their schemas cannot be found",
        "check --source-registry, and that its user may read the subject; --raw copies the bytes as they are")
    REGISTRY_CONTEXT = ("error", "the topic's schemas are in another context of the registry",
        "add /contexts/NAME to --source-registry")
    FRAMING_UNREAD = ("error",
        "the records are in a framing that the source's registry does not explain; with no rule it is a risk",
        "give the registry or the --schema that the finding names")
    FRAMING_AMBIGUOUS = ("error", "an Apicurio id in a payload could be a global id or a content id",
        "set apicurio.registry.use-id for the source")
    SCHEMA_INVALID = ("error", "kclone cannot parse a schema, or cannot add an into= field to it",
        "correct the schema, or exclude the topic")
    SCHEMA_MISMATCH = ("risk", "the records hold few of the fields of their --schema file, so no rule finds its field",
        "check the file and its message; each record must be one message, with no length before it")
    SCHEMA_INCOMPLETE = ("warning",
        "a JSON Schema has a $ref that is not among its references; under a rule for a tag it is a risk",
        "register the schema with that reference, or check the fields behind it by hand")
    SCHEMA_ENCRYPTED = ("risk",
        "the schemas have encryption rules, so readers will try to decrypt what kclone masks",
        "use drop on encrypted fields")
    SCHEMA_REFUSED = ("error", "the target registry will not take a schema",
        "use a registry that takes it, or exclude the topic")
    SCHEMA_INCOMPATIBLE = ("error", "a schema breaks the compatibility level of the target's subject",
        "set that subject's compatibility to NONE on the target, or use --prefix for new subjects")
    SCHEMA_HISTORY = ("warning", "the target's subject has a stricter compatibility level than the source's",
        "if the run stops on it, set that subject's compatibility to NONE on the target")
    SCHEMA_SAME_SUBJECT = ("error", "the run would add a version to one of the source's subjects",
        "use --prefix, or give the target its own registry")
    SCHEMA_HOLDS_VALUE = ("risk", "a schema's examples, defaults or docs seem to hold a masked field's value",
        "check its examples, defaults and docs; if a value is real, remove it at the source")
    SCHEMA_ALTERED = ("warning",
        "the target registry dropped metadata or a rule set; only the run finds this, so it never blocks",
        "if readers rely on tags or rules, use a registry that keeps them")

    # Rules
    RULE_UNMATCHED = "error", "a rule matches no field", "correct its path, or give --allow-unused-rules"
    RULE_TOPIC_UNSELECTED = ("error", "a rule's topic is not selected",
        "select it with --topic, or give --allow-unused-rules")
    RULE_HIDDEN = ("warning",
        "earlier rules take all of a rule's fields; if they leave those unmasked, it is an error or a risk",
        "the first matching rule wins; move it up, or remove it")
    RULE_UNCHECKED = ("warning",
        "the rule is not checked: no schema describes its field, and there is no record in range to sample",
        "run preflight again once the topic has records")
    RULE_ENTRY_UNSEEN = "risk", "no sampled record has this map entry", "check its spelling"
    FIELDS_FROM_SAMPLE = ("note", "the values are plain JSON with no schema, so their fields are taken from the sample",
        "raise --sample if some fields are rare")
    RULE_TYPE = "error", "the action cannot take the field's type", "use an action that the finding suggests"
    RULE_TYPE_PARTIAL = ("warning", "the action cannot take one of a union's types",
        "such records will be rejected; permute takes both text and integers")
    RULE_NOT_NULLABLE = ("error", "drop is used on a field that cannot be null",
        "use an action that the finding suggests")
    RULE_ON_OBJECT = ("error", "the rule names an object, and its action takes single values",
        "use PATH.** for the fields in it, or blank")
    RULE_RESULT_INVALID = ("error", "the action's result can never be valid under the schema",
        "use an action that the finding suggests")
    RULE_BREAKS_FORMAT = ("warning", "the result breaks a JSON Schema format, which some readers check",
        "use an action that the finding suggests")
    RULE_LOGICAL_TYPE = ("warning", "the action treats a date or decimal as the number or text that stores it",
        "use an action that the finding suggests")
    RULE_PER = "error", "per= or country= names no field, or one that is not text or an integer", "name such a field"
    RULE_WHEN = ("error", "when= names no field of that object, or a value that its field cannot have",
        "correct the condition")
    RULE_BREAKS_JOIN = ("risk", "two fields share values but are masked differently, so joining them fails",
        "give both the same action and options")
    RULE_KEY_HEADER = ("risk", "the key is masked, but not the headers that repeat it when a primary key changes",
        "give the headers the key's rules")
    RULE_MERGES_KEYS = ("error", "on a compacted topic, the action could give two entities the same key",
        "use hash, permute or fake kind=email")
    RULE_MERGES_ENTRIES = ("error", "the action could give two entries of a map the same name",
        "use hash, permute or fake kind=email")
    RULE_SIBLINGS = ("error", "from= or into= does not fit the fields of its object",
        "name string or integer fields of the same object")
    RULE_INTO_EXISTS = "error", "the name in into= is already in use", "choose a new name"
    RULE_INTO_ORIGINAL = "error", "into= leaves the original unmasked", "add a later rule that masks or keeps it"
    RULE_VERSION_UNCOVERED = ("risk",
        "some schema versions lack a field that the rule names, and have another in its place",
        "if it has another name there, add a rule for that name")
    RULE_TWIN_CLEAR = ("risk", "another path leads to the same field of the same type, and is not masked",
        "mask it too, or mark it keep")
    RULE_CHANGES_NOTHING = ("risk", "the action leaves most sampled values as they are",
        "correct its options, or use another action")
    RULE_WEAK = "warning", "the action is easy to undo, as digest is", "prefer hash"
    RULE_GUESSABLE = ("warning",
        "the action keeps an id's shape, and under 1,000,000 ids have that of some here, so they can be guessed",
        "use hash where the field takes text")
    SHIFT_TO_NOW = ("note",
        "shift by=to-now moves the values of this run by the days that are shown; it is a warning if that is none",
        "nothing")
    RULE_REVERSIBLE = ("risk", "a record's timestamp shows how far shift moved its dates",
        "keep the event's own time, or drop or blank the other dates")

    # What stays unmasked
    TOPIC_UNMASKED = ("risk", "no rule matches this topic, so it will be copied UNMASKED",
        "give it rules, or --exclude it")
    FIELD_UNLISTED = ("error",
        "no rule covers some fields; under --unlisted mask this is a note, unless a compacted key is one",
        "review the lines that the finding lists, and add them")
    FIELD_LOOKS_PERSONAL = ("risk", "some fields look personal, and no rule covers them",
        "mask each, or keep it by name")
    VALUE_ELSEWHERE = "risk", "a masked field's value is also in a place that is not masked", "mask it too"
    PERSONAL_DATA = ("risk", "something that no rule masks or keeps by name holds what looks like personal data",
        "mask it, or keep it by name")
    SAMPLE_REJECTED = ("warning",
        "sampled records would be rejected; it is an error if none is readable, or for unknown-any",
        "see the reason for the rejection")
    SAMPLE_ROUND_TRIP = ("error", "once it is masked, a sampled record does not decode with its format's own library",
        "if the source's record does, this is a fault in kclone; please report it with the schema")

    # From verify
    MISPLACED = ("error", "a key is not in the partition where Java's partitioner puts it, so joins will miss it",
        "run again with --partitioning hash, and as many partitions as the source has")
    LEAK = ("risk", "the original of a masked field is in this place; it can be accepted only for one field at a time",
        "mask this field too, then run again with --if-exists replace")

    # Problems from the guard and from verify, which cannot be accepted
    UNMASKED = ("error", "a masked field still holds its original",
        "check its rule, then run again with --if-exists replace")
    ALTERED = ("error", "something that no rule masks differs from the source",
        "check what else writes to the topic, then run again with --if-exists replace")
    UNDECODABLE = ("error", "a record does not decode with the target's registry, or breaks its Connect schema",
        "check --target-registry; if it was wiped, run again with --if-exists replace")
    COUNT = "error", "the number of records is not what the run reported", "run again with --if-exists replace"
    MISSING = ("error", "a source record has no copy on the target",
        "check the target topic's retention, then run again with --if-exists replace")
    UNEXPECTED = ("error", "a record on the target has no source record",
        "stop other producers of the topic, then run again with --if-exists replace")
    ORPHANS = ("error", "copied records name a parent that the source has and the copy lacks",
        "mend any rejections in the parent's topic, then run again with --if-exists replace")
    ERASED = "error", "a copied record has an id of the erasure list", "run again with --if-exists replace"
    OUT_OF_ORDER = "error", "records are in another order than in the source", "run again with --if-exists replace"

    def __init__(self, severity: Severity, meaning: str, fix: str) -> None:
        self.code = self.name.lower().replace("_", "-")
        self.severity, self.meaning, self.fix = severity, meaning, fix
# fmt: on


CODES = {item.code: item for item in Code}
WRONG_COPY = list(CODES)[list(Code).index(Code.UNMASKED) : list(Code).index(Code.OUT_OF_ORDER) + 1]
ACCEPTABLE = [code for code in CODES if code not in WRONG_COPY]
# These mean that personal data has reached the copy.
CLEAR_DATA = tuple(item.code for item in (Code.LEAK, Code.UNMASKED, Code.PERSONAL_DATA, Code.ERASED))
