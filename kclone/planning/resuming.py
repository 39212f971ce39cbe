"""Whether an interrupted run can be carried on."""

import hashlib

from kclone.inputs import Inputs
from kclone.job import Job, flag_name
from kclone.kafka.target import Target
from kclone.maskers.declaration import hmac_sha256
from kclone.planning.findings import Findings
from kclone.state import State

_SHAPING = ("raw", "unlisted", "keep_unknown_fields", "partitioning", "if_exists", "subset", "subset_by")
_START_AGAIN = "undo that, or start again without --resume"


def fingerprints(job: Job, inputs: Inputs) -> dict[str, str]:
    # Slow to compute, so that the state file is no help in guessing a weak secret.
    secret = inputs.secret and hashlib.pbkdf2_hmac("sha256", hmac_sha256(inputs.secret)(b"\xfe"), b"state", 20_000)
    flags = {flag_name(name): str(getattr(job, name)) for name in _SHAPING}
    flags["a topic's subset"] = str(sorted((name, str(t["subset"])) for name, t in job.topics.items() if "subset" in t))
    flags["--exactly-once"] = str(job.is_transactional)
    return {"the rules": inputs.rules_hash, "the secret": secret.hex()[:16] if secret else "", **flags}


def check_resume(job: Job, inputs: Inputs, saved: State | None, target: Target, findings: Findings) -> None:
    if saved is None:
        if job.if_exists == "append":
            message = "there is no interrupted run to resume, and starting again could append its records twice"
            findings.add("error", "resume-nothing", message, "check --state-dir, or leave out --resume")
        else:
            findings.add("note", "resume-nothing", "there is no interrupted run to resume, so this one starts anew")
        return
    findings.add("note", "resuming", f"carrying on the run of {saved.started}, with its ranges and pseudonyms")
    for what, now in fingerprints(job, inputs).items():
        if saved.fingerprints.get(what, now) != now:
            findings.add("error", "resume-changed", f"{what} changed since the run was interrupted", _START_AGAIN)
    for topic in saved.copied if saved.is_prepared else ():
        began = {span.partition: span.start for span in topic.target_ranges}
        is_same_shape = target.partition_counts.get(topic.target) == len(began)
        bounds = target.bounds(topic.target, began, committed=False) if is_same_shape else {}
        written = sum(end - began[partition] for partition, (_, end) in bounds.items())
        if not bounds or written < topic.copied or any(first > began[n] for n, (first, _) in bounds.items()):
            message = f"the target topic {topic.target} no longer holds what the interrupted run wrote"
            findings.about(topic.source).add("error", "resume-changed", message, "start again without --resume")
