"""What a careful user types for a job: its rules, its erasure list and its flags."""

KEY_HEADERS = "@header.__debezium.*key.@json.id"


def fill_in(random, job):
    later = {"replace": "replace", "append": "append"}.get(job.mode) or random.choice(("fail", "replace", "append"))
    for number, night in enumerate(job.nights):
        night.if_exists, night.incremental, night.secret = later, job.mode == "incremental", job.secret
        night.rules = [rule for topic in job.topics.values() for rule in rules(topic, number)]
        night.conditions = [condition_text(job, condition) for condition in job.conditions]
        if job.linked:
            for topic in job.topics.values():
                if topic.parent:
                    night.links[topic.role] = f"{topic.path(topic.foreign_key)}={job.topics[topic.parent].path('id')}"
    if job.erases:
        header, line_end = random.choice((([], "\n"), (["customer id"], "\r\n")))
        for night in job.nights:
            night.erasure_file = line_end.join([*header, *sorted(map(str, night.erased)), ""])


def condition_text(job, condition):
    path = job.topics[condition.role].path(condition.field)
    return f"{path}{condition.operator}{','.join(map(str, condition.values))}"


def rule_path(topic, item, version):
    return "{before,after}." + item.path_in(version) if topic.change_events else item.path_in(version)


def key_path(topic):
    return "@key" if topic.key_format == "text" else f"@key.{topic.key_field}"


def rules(topic, night):
    """A rule for everything that the topic has by that night."""
    has_version_2 = topic.version_2_night is not None and topic.version_2_night <= night
    actions = {}
    for version in (1, 2) if has_version_2 else (1,):
        for item in topic.fields_in(version):
            if item.old_name and topic.declares_rename:
                # One rule serves both names. It has the name that was the latest when the job was written.
                actions[rule_path(topic, item, 2 if topic.version_2_night == 0 else 1)] = item.action
            else:
                actions[rule_path(topic, item, version)] = item.action
    if topic.change_events:
        actions["{op,source,ts_ms}"] = "keep"
        actions[KEY_HEADERS] = topic.field("id").action
    if topic.key_field:
        actions[key_path(topic)] = topic.field(topic.key_field).action
    for header, source in topic.headers.items():
        actions[f"@header.{header}"] = topic.field(source).action
    return [(topic.name, path, action) for path, action in actions.items()]


def reading_flags(job, night, source, folder):
    """For run and export. Writes the files that they name."""
    (folder / "rules.txt").write_text("".join(f"{topic}:{path} {action}\n" for topic, path, action in night.rules))
    (folder / "secret").write_text(night.secret)
    flags = ["--source", source.address, "--source-registry", source.registry]
    flags += ["--topic", ",".join(topic.name for topic in job.topics.values())]
    flags += ["--rules", folder / "rules.txt", "--secret-file", folder / "secret"]
    for link in night.links.values():
        flags += ["--link", link]
    for condition in night.conditions:
        flags += ["--where", condition]
    if job.share:
        flags += ["--subset", f"{job.topics['customers'].name}={job.share}%"]
    if night.erasure_file is not None:
        (folder / "erased.txt").write_bytes(night.erasure_file.encode())
        flags += ["--exclude-entities", f"{job.topics['customers'].path('id')}={folder / 'erased.txt'}"]
    if night.incremental:
        flags.append("--incremental")
    return flags


def writing_flags(job, night, target):
    """For run and restore."""
    flags = ["--target", target.address, "--target-registry", target.registry]
    if night.if_exists != "fail":
        flags += ["--if-exists", night.if_exists]
    if night.if_exists == "replace":
        flags += ["--confirm-target", target.cluster_id]
    if job.prefix:
        flags += ["--prefix", job.prefix]
    if job.exactly_once:
        flags.append("--exactly-once")
    return flags


def commands(job, number, source, target, folder):
    """The command lines of one night."""
    night = job.nights[number]
    reading, writing = reading_flags(job, night, source, folder), writing_flags(job, night, target)
    common = ["--format", job.output, "--report", folder / "report.json", "--state-dir", folder / "state"]
    if job.verify:
        common.append("--verify")
    if not job.snapshot:
        return [["run", *reading, *writing, *common]]
    snapshot = folder / "snapshot"
    again = ["--if-exists", "replace"] if number else []
    return [["export", *reading, "--to", snapshot, *again, *common], ["restore", snapshot, *writing, *common]]
