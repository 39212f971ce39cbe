"""What the user asked for, whatever it came from. Each field with help text is also a flag and a variable."""

import dataclasses
import enum
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, cast

from kclone.config.jobfile import read_job_file
from kclone.config.scope import SCOPE_KEYS, parse_scope, parse_shares
from kclone.config.values import convert
from kclone.errors import UsageError, did_you_mean
from kclone.model.codes import ACCEPTABLE, Code
from kclone.model.guard import GuardMode
from kclone.model.options import THE_RANGE, TOPIC_CONFIG, TOPIC_NAME, BindingFlags, parse_accept
from kclone.model.ranges import Scope


class Binds(enum.Flag):
    """Which runs must give a flag the value that it had in the run that they carry on."""

    NOTHING = 0
    RESUME = enum.auto()
    INCREMENTS = enum.auto()
    BOTH = RESUME | INCREMENTS  # for a flag that changes which records are copied, or their bytes
    BY_CONTENT = enum.auto()  # `planning/fingerprint.py` compares what it names or means, and not its text


NOTHING, RESUME, BOTH, BY_CONTENT = Binds.NOTHING, Binds.RESUME, Binds.BOTH, Binds.BY_CONTENT


def _flag(default: Any, binds: Binds, help: str, metavar: str = "", **more: Any) -> Any:
    return dataclasses.field(default=default, metadata={"binds": binds, "help": help, "metavar": metavar, **more})


@dataclass(frozen=True, kw_only=True, repr=False)
class Job:
    source: str = _flag("", BY_CONTENT, "Bootstrap servers to read from.", "HOST:PORT", joins=True)
    source_registry: str = _flag("", BY_CONTENT, "The source's Schema Registry.", "URL")
    source_config: Path | None = _flag(None, BY_CONTENT, "The source's client.properties.", "FILE")
    target: str = _flag("", BY_CONTENT, "Bootstrap servers to write to.", "HOST:PORT", joins=True)
    target_registry: str = _flag("", BY_CONTENT, "The target's Schema Registry.", "URL")
    target_config: Path | None = _flag(None, BY_CONTENT, "The target's client.properties.", "FILE")
    setting: tuple[str, ...] = _flag(
        (), BY_CONTENT, "One client setting, for source or target.", "SIDE.KEY=VALUE", short=["-X"]
    )
    to: str = _flag(
        "", BY_CONTENT, "For export: the snapshot's folder, or a URL such as s3://bucket/folder.", "DIR|URL"
    )
    snapshot: str = _flag("", BY_CONTENT, "For restore: the snapshot's folder or URL.", "DIR|URL")

    topic: tuple[str, ...] = _flag((), BY_CONTENT, "A name or glob; repeat it or use commas.", "TOPIC", commas=True)
    exclude: tuple[str, ...] = _flag((), BY_CONTENT, "Names or globs to leave out.", "TOPIC", commas=True)
    prefix: str = _flag("", BY_CONTENT, "Text to put before each target topic's name.", "TEXT")
    rename: tuple[str, ...] = _flag((), BY_CONTENT, "A topic's whole name on the target.", "OLD=NEW", commas=True)
    partitioning: str = _flag(
        "auto",
        BOTH,
        "keep: the same partition number. hash: by key, as Java does. auto: keep, unless the key's bytes change "
        "or the partition counts differ.",
        choices=("auto", "keep", "hash"),
    )
    if_exists: str = _flag(
        "fail", RESUME, "What to do if a target topic holds records.", choices=("fail", "append", "replace")
    )
    confirm_target: str = _flag(
        "", NOTHING, "The target's cluster id. Required with --if-exists replace in cron or CI.", "CLUSTER_ID"
    )
    topic_config: tuple[str, ...] = _flag(
        (), RESUME, "Set a config of the target's topics; with no value, leave it out.", "[TOPIC:]KEY=VALUE"
    )
    tombstone_missing: bool = _flag(
        False, RESUME, "With replace, a compacted topic gets a tombstone for each key it loses."
    )
    groups: tuple[str, ...] = _flag(
        (), RESUME, "Consumer groups that continue on the target where they stopped.", "GLOB", commas=True
    )

    rules: Path | None = _flag(None, BY_CONTENT, "The rules file.", "FILE")
    secret_file: Path | None = _flag(
        None, BY_CONTENT, "16 bytes or more that keep pseudonyms the same in every run; or set KCLONE_SECRET.", "FILE"
    )
    secret: bytes | str | None = None
    no_masking: bool = _flag(False, BY_CONTENT, "Mask nothing; still copy the schemas and rewrite their ids.")
    raw: bool = _flag(False, BOTH, "Copy the bytes as they are, with no rules and no registry.")
    unlisted: str | None = _flag(
        None,
        BOTH,
        "Fields that no rule covers: copy, refuse, or null or blank them.  [default: the rules file's, or keep]",
        choices=("keep", "fail", "mask"),
    )
    keep_unknown_fields: bool = _flag(False, BOTH, "Copy Protobuf fields that the schema does not declare.")

    schema: tuple[str, ...] = _flag(
        (),
        BY_CONTENT,
        "The schema of values that have no registry: .avsc, .json, .proto#Message or .desc. TOPIC:@key= is for keys.",
        "TOPIC=FILE",
    )

    since: str = _flag(
        "", BY_CONTENT, "From this time: 24h, 7d, a date or ISO 8601. UTC unless it says otherwise.", "TIME"
    )
    until: str = _flag("", BY_CONTENT, "Up to this time, and not including it.", "TIME")
    last: int | None = _flag(None, BY_CONTENT, "The last N records of each partition.", "N", least=1)
    offsets: str = _flag("", BY_CONTENT, "From offset A up to B, and not including it.", "A:B")
    partitions: str = _flag("", BY_CONTENT, "Only these partitions, as in 0,2,4-7.", "LIST", joins=True)
    subset: str = _flag(
        "",
        RESUME | BY_CONTENT,
        "This share of a topic's entities, as in customers=5%; linked children follow. With no topic, of every topic.",
        "[TOPIC=]SHARE",
        joins=True,
        repeats=True,
    )
    subset_by: tuple[str, ...] = _flag(
        (), RESUME | BY_CONTENT, "The field that names the entity, if the key does not.", "TOPIC:PATH"
    )
    link: tuple[str, ...] = _flag(
        (), BY_CONTENT, "A foreign key: a child is copied only with its parent.", "CHILD:PATH=PARENT:PATH"
    )
    where: tuple[str, ...] = _flag(
        (), BY_CONTENT, "Copy only the records that meet it, as in customers:country=DE.", "TOPIC:CONDITION"
    )
    exclude_entities: tuple[str, ...] = _flag(
        (), BY_CONTENT, "Leave out the ids in this file, one to a line.", "TOPIC:PATH=FILE"
    )
    # By topic name or glob, a range that takes the place of the one above, and perhaps a subset of its own.
    topics: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)

    resume: bool = _flag(False, NOTHING, "Carry on an interrupted run of this job.")
    incremental: bool = _flag(False, RESUME, "Copy only what has arrived since the last run. It needs the secret.")
    follow: bool = _flag(False, RESUME, "As --incremental, and then keep copying until a signal comes.")
    state_dir: Path | None = _flag(None, NOTHING, "Where progress is kept.  [default: ~/.local/state/kclone]", "DIR")
    exactly_once: bool = _flag(False, BY_CONTENT, "Write in transactions, so that a crash repeats no record.")
    workers: int | None = _flag(
        None, NOTHING, "Processes to copy with.  [default: the cores, or 1 for a small job]", "N", least=1
    )
    spark: str = _flag("", BY_CONTENT, "Copy as tasks on this Spark master; --workers says how many.", "MASTER")
    max_rate: int | None = _flag(None, NOTHING, "Read at most this many records a second.", "N", least=1)
    speed: str = _flag(
        "", RESUME, "For restore: replay in order of time, at this multiple of the original pace.", "10x|max"
    )
    from_now: bool = _flag(
        False,
        RESUME,
        "For restore: move the timestamps so that the newest is now; with --speed, each is when it is sent.",
    )
    max_rejects: int | None = _flag(None, NOTHING, "Stop once more records than this are rejected.", "N", least=0)

    sample: int = _flag(200, NOTHING, "Records to try from each topic.", "N", least=1)
    preview: int = _flag(0, NOTHING, "Show this many masked values for each rule.", "N", least=0)
    strict: bool = _flag(False, NOTHING, "Warnings block the run too.")
    accept: tuple[str, ...] = _flag(
        (), NOTHING, "A risk or warning that you have reviewed, and that may pass.", "CODE[:TOPIC[:PATH]]"
    )
    allow_unused_rules: bool = _flag(False, NOTHING, "A rule that matches nothing is only a warning.")

    guard: str = _flag(
        "",
        NOTHING,
        "full: check every record before the target is touched, and again before it is written. stream: only before it "
        "is written. off: check only the sample.  [default: full, or stream under --follow]",
        choices=("full", "stream", "off"),
    )
    verify: bool = _flag(False, NOTHING, "After the run, make the guard's checks again from both clusters.")
    verify_records: int = _flag(
        10_000,
        NOTHING,
        "Of each topic, decode about this many with the formats' own libraries too; 0 for all.",
        "N",
        least=0,
    )
    on_leak: str = _flag(
        "",
        NOTHING,
        "If --verify finds a leak, empty the run's topics or keep them.  [default: remove, except under append]",
        choices=("keep", "remove"),
    )
    quiet: bool = _flag(False, NOTHING, "Print only errors, risks, warnings and the last line.")
    verbose: bool = _flag(False, NOTHING, "Print every rule and count. It wins over --quiet.")
    format: str = _flag("text", NOTHING, "How to print the result.", choices=("text", "json"))
    report: tuple[Path, ...] = _flag(
        (), NOTHING, "Write the report to this .json or .html file, on failure too.", "FILE"
    )
    authorised_by: str = _flag("", NOTHING, "A ticket or a name, for the report to show.", "TEXT")
    metrics: Path | None = _flag(None, NOTHING, "Write a Prometheus text file.", "FILE")

    @classmethod
    def from_file(cls, path: str | Path, /, **overrides: Any) -> Self:
        arguments = read_job_file(Path(path), FLAGS)
        if overrides.get("secret") is not None:
            arguments.pop("secret_file", None)
        return cls(**arguments | overrides)

    def __post_init__(self) -> None:
        for name, field in FLAGS.items():
            object.__setattr__(self, name, convert(field, getattr(self, name), flag_name(name)))
        object.__setattr__(self, "topic", self.topic or tuple(self.topics) or ("*",) * bool(self.snapshot))
        if not self.topic:
            raise UsageError("no topic is selected", "Give --topic with a name or a glob.")
        for flag, given in (("--no-masking", self.no_masking), ("--raw", self.raw)):
            if given and self.rules:
                raise UsageError(f"--rules and {flag} cannot be combined", "Leave one of them out.")
        if self.unlisted not in (None, "keep") and (self.no_masking or self.raw or self.keep_unknown_fields):
            raise UsageError(
                f"--unlisted {self.unlisted} needs --rules, and cannot be combined with --keep-unknown-fields",
                "Leave one of them out.",
            )
        if not all(re.match(r"(?i)(source|target)\.[^=]+=", setting) for setting in self.setting):
            raise UsageError("-X takes source.KEY=VALUE or target.KEY=VALUE")
        if any(path.suffix.lower() not in (".json", ".html") for path in self.report):
            raise UsageError("--report names a .json or .html file")
        if self.on_leak == "remove" and self.if_exists == "append":
            hint = "Use --if-exists replace or fail, or leave out --on-leak."
            raise UsageError("--on-leak remove would also delete the records that append keeps", hint)
        for code, topic, path in map(parse_accept, self.accept):
            if code not in ACCEPTABLE:
                hint = did_you_mean(code, ACCEPTABLE, "See docs/troubleshooting.md.")
                raise UsageError(f"--accept {code} is not the code of a risk or a warning", hint)
            if code == Code.LEAK.code and not (topic and path):
                raise UsageError("--accept leak needs the one field that it is for", "Write it as leak:TOPIC:PATH.")
        shares = [*self.shares.values(), *(scope.percent for scope in self.scopes(time.time()).values())]
        if self.raw and (self.link or self.where or self.exclude_entities):
            raise UsageError("--raw reads no field, so it cannot follow links or filter", "Give --no-masking.")
        if self.subset_by and (self.raw or min(shares) == 100):
            raise UsageError("--subset-by needs --subset, and cannot be combined with --raw")
        if self.speed and not re.fullmatch(r"(?i)max|(?=.*[1-9])[0-9]{1,9}(\.[0-9]{1,9})?x?", self.speed):
            raise UsageError(f"--speed {self.speed} is no speed", "Write it as 1x, 10x, 0.5x or max.")
        if not TOPIC_NAME.fullmatch(f"{self.prefix}x"):
            raise UsageError("--prefix may hold only letters, digits, dots, dashes and underscores")
        for item in self.topic_config:
            if not TOPIC_CONFIG.fullmatch(item):
                hint = "Write retention.ms=-1 to set it, retention.ms= to leave it out, or orders:retention.ms=-1."
                raise UsageError(f"--topic-config {item} is not KEY=VALUE", hint)
        for pair in self.rename:
            if not all(TOPIC_NAME.fullmatch(name.strip()) for name in pair.partition("=")[::2]):
                raise UsageError(f"--rename {pair} is not OLD=NEW with two topic names")
        if len(self.renamed) < len(self.rename):
            raise UsageError("--rename gives one topic two names", "Keep one of them.")

    def scopes(self, now: float) -> dict[str, Scope]:
        """By topic name or glob. The job's own range is under *."""
        whole_job, scopes = parse_scope({key: getattr(self, key) for key in SCOPE_KEYS}, now), {}
        for name, table in self.topics.items():
            for key in table.keys() - set(SCOPE_KEYS):
                raise UsageError(f"the table of {name} has the unknown key {key}", did_you_mean(key, SCOPE_KEYS))
            given = {key: convert(FLAGS[key], value, f"{key} of {name}") for key, value in table.items()}
            if "=" in given.get("subset", ""):
                raise UsageError(f"the subset in the table of {name} takes only a share, as in 5%")
            scopes[name] = parse_scope({"subset": self.subset, **given}, now)
        return scopes | {"*": scopes.get("*", whole_job)}

    def binding_flags(self) -> BindingFlags:
        def marked(mark: Binds) -> dict[str, str]:
            names = (name for name, field in FLAGS.items() if mark in field.metadata["binds"])
            return {flag_name(name): str(getattr(self, name)) for name in names}

        tables = sorted({"": {key: getattr(self, key) for key in SCOPE_KEYS}, **self.topics}.items())
        keys = [key for key in SCOPE_KEYS if key != "subset"]
        ranges = [(name, key, str(table[key])) for name, table in tables for key in keys if table.get(key)]
        subsets = sorted((name, str(table["subset"])) for name, table in self.topics.items() if "subset" in table)
        scopes = {"a topic's subset": str(subsets), THE_RANGE: str([*ranges, *sorted(self.topics)]) if ranges else ""}
        return BindingFlags(marked(Binds.RESUME) | scopes, marked(Binds.INCREMENTS))

    @property
    def shares(self) -> dict[str, float]:
        """Those that are given for a topic or glob, in --subset or in a table."""
        own = {name: parse_shares(table["subset"])[""] for name, table in self.topics.items() if table.get("subset")}
        return own | {name: share for name, share in parse_shares(self.subset).items() if name}

    @property
    def detail(self) -> Literal["quiet", "normal", "verbose"]:
        return "verbose" if self.verbose else "quiet" if self.quiet else "normal"

    @property
    def guard_mode(self) -> GuardMode:
        return cast(GuardMode, self.guard or ("stream" if self.follow else "full"))

    @property
    def needs_confirming(self) -> bool:
        """A snapshot's folder does not: it keeps the old snapshot until the end."""
        return self.if_exists == "replace" and not (self.confirm_target or self.to)

    @property
    def removes_leaks(self) -> bool:
        return self.on_leak != "keep" and self.if_exists != "append"

    @property
    def is_transactional(self) -> bool:
        return self.exactly_once or bool(self.spark)  # Spark retries tasks

    @property
    def is_incremental(self) -> bool:
        return self.incremental or self.follow

    @property
    def resumes(self) -> bool:
        return self.resume and not self.is_incremental  # which always carries on, from the position on the target

    @property
    def renamed(self) -> dict[str, str]:
        return {old.strip(): new.strip() for old, _, new in (pair.partition("=") for pair in self.rename)}


FLAGS = {field.name: field for field in dataclasses.fields(Job) if field.metadata}
RESTORE_ONLY = ("speed", "from_now")
# What shapes a snapshot when it is written, and so cannot change a restore.
EXPORT_ONLY = (
    *("rules", "secret_file", "no_masking", "raw", "unlisted", "keep_unknown_fields", *SCOPE_KEYS, "subset_by"),
    *("schema", "link", "where", "exclude_entities", "preview", "allow_unused_rules", "on_leak"),
)


def flag_name(field_name: str) -> str:
    return "--" + field_name.replace("_", "-")
