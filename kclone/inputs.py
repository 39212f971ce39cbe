"""Reads the files that a job names."""

import codecs
from pathlib import Path

from kclone.errors import UsageError
from kclone.job import Job
from kclone.limits import MAX_FILE_BYTES
from kclone.rules.parse import parse_rules
from kclone.rules.rule import Rule

MIN_SECRET_BYTES = 16
_MAKE_SECRET = "Make one with: openssl rand -hex 32 > kclone.secret"


def read_bytes(path: Path, what: str) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(
            f"cannot read the {what} {path}: {error.strerror}", "Check its path and permissions."
        ) from None
    if len(content) > MAX_FILE_BYTES:
        raise UsageError(
            f"the {what} {path} is larger than {MAX_FILE_BYTES >> 20} MiB", "Check that it is the right file."
        )
    return content


def read_text(path: Path, what: str) -> str:
    try:
        text = read_bytes(path, what).decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"the {what} {path} is not UTF-8 text", "Save it as UTF-8.")
    return text


def load_rules(path: Path) -> tuple[Rule, ...]:
    rules = parse_rules(read_text(path, "rules file"), str(path))
    if not rules:
        raise UsageError(f"{path} has no rules", "Add one, as in users:contact.email hash, or give --no-masking.")
    return rules


def load_secret(job: Job, rules: tuple[Rule, ...]) -> bytes | None:
    """The file and the variable give the same secret, whatever line end or BOM an editor added."""
    if job.secret_file:
        secret, origin = read_bytes(job.secret_file, "secret file"), f"the secret in {job.secret_file}"
    elif job.secret is not None:
        secret = job.secret.encode("utf-8", "surrogateescape") if isinstance(job.secret, str) else job.secret
        origin = "the secret in KCLONE_SECRET"
    elif needing := next((rule for rule in rules if rule.masker.needs_secret), None):
        raise UsageError(
            f"{job.rules}:{needing.line}: {needing.masker.name} needs a secret",
            f"Give --secret-file or set KCLONE_SECRET. {_MAKE_SECRET}",
        )
    else:
        return None
    secret = secret.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n")
    if len(secret) < MIN_SECRET_BYTES:
        raise UsageError(f"{origin} is shorter than {MIN_SECRET_BYTES} bytes", _MAKE_SECRET)
    return secret
