"""Tries a target topic's configs with validate_only, since managed clusters refuse some."""

from collections.abc import Callable, Mapping

from kclone.errors import Denied, KcloneError
from kclone.io.kafka.target import TargetCluster
from kclone.io.retries import RetriableError
from kclone.model.codes import Code
from kclone.model.findings import Findings
from kclone.model.topic_configs import DELETABLE, FUTURE_LIMIT, POLICY


def _refusal(attempt: Callable[[dict[str, str]], object], configs: dict[str, str]) -> KcloneError | None:
    try:
        attempt(configs)
    except RetriableError:
        raise
    except KcloneError as error:
        return error
    return None


def check_creation(
    target: TargetCluster,
    name: str,
    partitions: int,
    configs: dict[str, str],
    asked: Mapping[str, str],
    may_exist: bool,
    findings: Findings,
) -> dict[str, str]:
    """Gives the configs to create it with."""

    def create(chosen: dict[str, str]) -> None:
        target.create_topic(name, partitions, chosen, only_check=True, may_exist=may_exist)

    if not (refusal := _refusal(create, configs)):
        return configs
    if isinstance(refusal, Denied) or _refusal(create, {}):
        findings.add(Code.TARGET_NOT_CREATABLE, refusal.message, refusal.hint)
        return configs
    refused = _refused_keys(create, configs)
    # Brokers before 3.6 do not know it, and have no such limit. Where there is one, the sample is checked against it.
    if FUTURE_LIMIT in refused and FUTURE_LIMIT not in asked:
        configs, _ = {key: value for key, value in configs.items() if key != FUTURE_LIMIT}, refused.pop(FUTURE_LIMIT)
        if not refused and not _refusal(create, configs):
            return configs
    _report(name, configs, refused or {"": refusal}, findings)
    return configs


def check_changes(
    target: TargetCluster, name: str, current: dict[str, str], wanted: dict[str, str], empties: bool, findings: Findings
) -> None:
    """For a topic that exists."""

    def change(configs: dict[str, str]) -> None:
        target.configure(name, configs, only_check=True)

    changes, policy = dict(wanted.items() - current.items()), current.get(POLICY, "delete")
    is_fixed = _refusal(change, {POLICY: DELETABLE}) if empties and "delete" not in policy else None
    if isinstance(refusal := is_fixed or _refusal(change, changes), Denied):
        findings.add(Code.TARGET_NOT_CREATABLE, refusal.message, refusal.hint)
    elif is_fixed:
        message = f"replace cannot empty {name}: it is compacted, and the target will not change its {POLICY}"
        flags = (f"--topic-config {findings.topic}:{config}" for config in (f"{POLICY}={DELETABLE}", "retention.ms=-1"))
        hint = f"delete {name} on the target once, and from then on give {' '.join(flags)}"
        findings.add(Code.TARGET_CONFIG, message, hint)
    elif refusal:
        _report(name, changes, _refused_keys(change, changes) or {"": refusal}, findings)


def _refused_keys(attempt: Callable[[dict[str, str]], object], configs: dict[str, str]) -> dict[str, KcloneError]:
    return {key: error for key, value in sorted(configs.items()) if (error := _refusal(attempt, {key: value}))}


def _report(name: str, configs: dict[str, str], refused: dict[str, KcloneError], findings: Findings) -> None:
    keys = list(filter(None, refused)) or list(configs)
    message = f"the target refuses {', '.join(f'{key}={configs[key]}' for key in keys)} for {name}"
    hint = f"give {' '.join(f'--topic-config {key}=' for key in keys)}, or values that it takes"
    findings.add(
        Code.TARGET_CONFIG, f"{message} ({next(iter(refused.values())).message.rpartition(f'{name}: ')[2]})", hint
    )
