"""What the user asked for, whatever it came from. Each field with help text is also a flag and a variable."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kclone.errors import UsageError, did_you_mean

TOPIC_NAME = re.compile(r"(?!\.\.?$)[A-Za-z0-9._-]{1,249}")


def _flag(default: Any, panel: str, help: str, metavar: str = "", **more: Any) -> Any:
    return dataclasses.field(default=default, metadata={"panel": panel, "help": help, "metavar": metavar, **more})


@dataclass(frozen=True, kw_only=True, repr=False)
class Job:
    source: str = _flag("", "Clusters", "Bootstrap servers to read from.", "HOST:PORT")
    source_registry: str = _flag("", "Clusters", "The source's Schema Registry.", "URL")
    target: str = _flag("", "Clusters", "Bootstrap servers to write to.", "HOST:PORT")
    target_registry: str = _flag("", "Clusters", "The target's Schema Registry.", "URL")

    topic: tuple[str, ...] = _flag((), "Topics", "A name or glob; repeat it or use commas.", "TOPIC", commas=True)
    exclude: tuple[str, ...] = _flag((), "Topics", "Names or globs to leave out.", "TOPIC", commas=True)
    prefix: str = _flag("", "Topics", "Put before each target topic's name.", "TEXT")
    rename: tuple[str, ...] = _flag((), "Topics", "A topic's whole name on the target.", "OLD=NEW", commas=True)
    partitioning: str = _flag(
        "auto",
        "Topics",
        "keep: the same partition number. hash: by key, as Java does. auto: keep, unless a rule masks the key or "
        "the partition counts differ.",
        choices=("auto", "keep", "hash"),
    )

    rules: Path | None = _flag(None, "Masking", "The rules file.", "FILE")
    secret_file: Path | None = _flag(
        None,
        "Masking",
        "16 bytes or more that keep pseudonyms the same in every run; or set KCLONE_SECRET.",
        "FILE",
    )
    secret: bytes | str | None = None
    no_masking: bool = _flag(False, "Masking", "Mask nothing; still copy the schemas and rewrite their ids.")
    raw: bool = _flag(False, "Masking", "Copy the bytes as they are, with no rules and no registry.")
    keep_unknown_fields: bool = _flag(False, "Masking", "Copy Protobuf fields that the schema does not declare.")

    sample: int = _flag(200, "Preflight", "Records to try from each topic.", "N", least=1)
    preview: int = _flag(0, "Preflight", "Show this many masked values for each rule.", "N", least=0)
    strict: bool = _flag(False, "Preflight", "Warnings block the run too.")
    allow_unused_rules: bool = _flag(False, "Preflight", "A rule that matches nothing is only a warning.")

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _normalised(field, getattr(self, field.name)))
        if not self.topic:
            raise UsageError("no topic is selected", "Give --topic with a name or a glob.")
        modes = [
            flag
            for flag, given in (
                ("--rules", self.rules),
                ("--no-masking", self.no_masking),
                ("--raw", self.raw),
            )
            if given
        ]
        if not modes:
            raise UsageError("no rules are given", "Give --rules FILE, or --no-masking to copy personal data as it is.")
        if len(modes) > 1 and self.rules:
            raise UsageError(f"{modes[0]} and {modes[1]} cannot be combined", "Leave one of them out.")
        if not TOPIC_NAME.fullmatch(f"{self.prefix}x"):
            raise UsageError("--prefix may hold only letters, digits, dots, dashes and underscores")
        for pair in self.rename:
            if not all(TOPIC_NAME.fullmatch(name.strip()) for name in pair.partition("=")[::2]):
                raise UsageError(f"--rename {pair} is not OLD=NEW with two topic names")
        if len(self.renamed) < len(self.rename):
            raise UsageError("--rename gives one topic two names", "Keep one of them.")

    @property
    def renamed(self) -> dict[str, str]:
        return {old.strip(): new.strip() for old, _, new in (pair.partition("=") for pair in self.rename)}

    def target_name(self, topic: str) -> str:
        return self.renamed.get(topic, self.prefix + topic)


def flag_name(field_name: str) -> str:
    return "--" + field_name.replace("_", "-")


def _normalised(field: dataclasses.Field[Any], value: Any) -> Any:
    flag, facts = flag_name(field.name), field.metadata
    if isinstance(field.default, tuple):
        items = [value] if isinstance(value, str) else value
        pieces = (piece for item in items for piece in (item.split(",") if facts.get("commas") else [item]))
        return tuple(dict.fromkeys(piece.strip() for piece in pieces if piece.strip()))
    if facts.get("metavar") in ("FILE", "DIR"):
        return Path(value).expanduser() if value else None
    if choices := facts.get("choices"):
        if value.strip().lower() not in choices:
            raise UsageError(f"{flag} must be one of {', '.join(choices)}", did_you_mean(value, choices))
        return value.strip().lower()
    if "least" in facts and value is not None and value < facts["least"]:
        raise UsageError(f"{flag} must be at least {facts['least']}")
    return value.strip() if facts and isinstance(value, str) else value
