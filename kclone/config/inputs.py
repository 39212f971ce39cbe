"""Loads a job's rules and secret."""

import codecs
import dataclasses
import hashlib
import time
from pathlib import Path

from kclone.config.files import as_text, read_bytes
from kclone.config.job import Job
from kclone.errors import UsageError, require_extra
from kclone.masking.rules.parse import parse_rules, unlisted_in
from kclone.masking.rules.paths import parse_path
from kclone.masking.rules.rule import Rule
from kclone.model.options import MaskingOptions

MIN_SECRET_BYTES = 16
_MAKE_SECRET = "Make one with: openssl rand -hex 32 > kclone.secret"


def check_for_run(job: Job) -> None:
    """The combinations of flags that only preflight and run refuse."""
    if not (job.rules or job.no_masking or job.raw):
        raise UsageError("no rules are given", "Give --rules FILE, or --no-masking to copy personal data as it is.")
    if job.on_leak == "remove" and not job.verify:
        raise UsageError("--on-leak remove needs --verify, which is what finds a leak", "Add --verify.")
    if job.spark:
        require_extra("--spark", "pyspark", "pyspark>=4.3,<5")
    if job.tombstone_missing and job.if_exists != "replace":
        raise UsageError("--tombstone-missing needs --if-exists replace", "Add that, or leave it out.")
    if job.is_incremental:
        _check_incremental(job)
    for item in job.subset_by:
        try:
            parse_path(item.partition(":")[2].strip())
        except ValueError as error:
            raise UsageError(f"--subset-by {item} is not TOPIC:PATH", str(error) if ":" in item else "") from None


def _check_incremental(job: Job) -> None:
    if job.to or job.snapshot:
        hint = "A snapshot is always written and restored whole. Leave the flag out."
        raise UsageError(f"--{'follow' if job.follow else 'incremental'} is only for kclone run", hint)
    for name in ("verify", "groups", "spark") if job.follow else ():
        if getattr(job, name):
            raise UsageError(f"--follow and --{name} cannot be combined", f"Use --incremental with --{name}.")
    now = time.time()
    for scope, later in zip(job.scopes(now).values(), job.scopes(now + 1).values(), strict=True):
        if scope.until != later.until:
            hint = "Give it a date, or leave it out."
            raise UsageError("an --until that moves with the clock would make --incremental miss records", hint)
        if job.follow and not dataclasses.replace(scope, last=None).runs_to_the_end:
            raise UsageError(
                "--follow has no end, and the range has one", "Leave out --until, or the end of --offsets."
            )


def read_rules(path: Path) -> MaskingOptions:
    """Once the file is known to parse. It is read only once, since it may be a pipe."""
    text = as_text(content := read_bytes(path, "rules file"), path, "rules file")
    if not parse_rules(text, str(path)):
        raise UsageError(f"{path} has no rules", "Add one, as in users:contact.email hash, or give --no-masking.")
    sha256, unlisted = hashlib.sha256(content).hexdigest(), unlisted_in(text) or "keep"
    return MaskingOptions(str(path), text, rules_file_sha256=sha256, unlisted=unlisted)


def masking_of(job: Job) -> MaskingOptions:
    masking = read_rules(job.rules) if job.rules else MaskingOptions()
    unlisted = job.unlisted or masking.unlisted
    if unlisted != "keep" and job.keep_unknown_fields:
        what = f"{job.rules} says unlisted {unlisted}, which cannot be combined with --keep-unknown-fields"
        raise UsageError(what, "Leave that flag out, or give --unlisted keep.")
    return dataclasses.replace(masking, unlisted=unlisted, keep_unknown_fields=job.keep_unknown_fields, raw=job.raw)


def load_secret(job: Job, rules: tuple[Rule, ...]) -> bytes | None:
    if secret := read_secret(job):
        return secret
    hint = f"Give --secret-file or set KCLONE_SECRET. {_MAKE_SECRET}"
    if needing := next((rule for rule in rules if rule.masker.needs_secret), None):
        raise UsageError(f"{job.rules}:{needing.line}: {needing.masker.name} needs a secret", hint)
    if job.is_incremental and rules:
        flag = "--follow" if job.follow else "--incremental"
        raise UsageError(f"{flag} needs a secret, to keep its pseudonyms the same", hint)
    return None


def read_secret(job: Job) -> bytes | None:
    """The file and the variable give the same secret, whatever line end or BOM an editor added."""
    if job.secret_file:
        secret, origin = read_bytes(job.secret_file, "secret file"), f"the secret in {job.secret_file}"
    elif job.secret is not None:
        secret = job.secret.encode("utf-8", "surrogateescape") if isinstance(job.secret, str) else job.secret
        origin = "the secret in KCLONE_SECRET"
    else:
        return None
    secret = secret.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n")
    if len(secret) < MIN_SECRET_BYTES:
        raise UsageError(f"{origin} is shorter than {MIN_SECRET_BYTES} bytes", _MAKE_SECRET)
    return secret
