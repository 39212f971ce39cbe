"""How much a run prints."""

import re

import pytest

from tests.support.wire import frame, record, to_avro, to_json

pytestmark = pytest.mark.in_memory
RULES = "email hash; phone drop; id keep; @key keep"


def lines(world, rules, *flags):
    result = world.run(rules, "--format", "text", "--verify", "--if-exists", "append", *flags)
    return re.sub(r"in [0-9.]+ s", "in a moment", result.out.replace(world.topic, "")).splitlines(), result.err


def test_a_clean_run_prints_a_line_for_each_topic_and_the_verdict(world):
    for name in "ab":
        world.users(topic=world.topic + name)
    verdict = "Whole: 6 records copied, 0 rejected, in a moment; all guarded; verified."
    assert lines(world, RULES)[0] == [
        "a -> a   read 3, copied 3, rejected 0; verify: 3 records counted, all compared and searched",
        "b -> b   read 3, copied 3, rejected 0; verify: 3 records counted, all compared and searched",
        "Verified: no problem, 6 original values searched for.",
        verdict,
    ]
    assert lines(world, RULES, "--quiet") == ([verdict], "")
    verbose = "\n".join(lines(world, RULES, "--quiet", "--verbose")[0])
    assert [verbose.count(words) for words in ("matched 3 of 3 sampled", "3 hits", "Preflight passed")] == [2, 2, 1]


def test_quiet_still_gives_every_warning_and_error_with_what_to_do(world):
    world.users()
    world.source.produce(world.topic, [b"bad"])
    shown, _ = lines(world, RULES.replace("hash", "digest algo=md5"), "--quiet")
    assert [re.search(r"\[(.*)\]$", line)[1] for line in shown if "; " in line and line[:2] == "  "] == [
        "rule-weak",
        "sample-rejected",
        "not-framed",
    ]
    assert shown[-1].startswith("Incomplete: 3 records copied, 1 rejected")
    blocked, _ = lines(world, "emial hash", "--quiet")
    assert ("did you mean email?" in blocked[0], blocked[-1][:16]) == (True, "Preflight failed")


def test_the_auditors_page_has_each_topics_verdict_and_scope_and_what_is_opaque(world):
    schema = record("R", email="string", photo="bytes", gone="bytes", extra="string")
    schema_id = world.source.register(f"{world.topic}a-value", schema)
    value = frame(schema_id, to_avro(schema, {"email": "a@example.org", "photo": b"", "gone": b"", "extra": '{"a":1}'}))
    world.source.produce(f"{world.topic}a", [value])
    world.source.produce(f"{world.topic}b", [to_json({"email": "b@example.org", "copy": "b@example.org"})])
    (world.folder / "job.toml").write_text('[topics."*a"]\noffsets = ":1"\nsubset = "99.9%"')
    page = world.folder / "run.html"
    flags = "--verify", "--on-leak", "keep", "--report", page, "--job", world.folder / "job.toml"
    world.run("email hash; gone blank; photo keep", *flags)
    text = page.read_text().replace(world.topic, "")
    table = re.search(r'<table class="topics">(.*?)</table>', text, re.DOTALL)[1]
    assert [[cell.strip() for cell in re.split("<td[^>]*>", row)[1:]] for row in table.split("<tr>")[2:]] == [
        ["a", "p0 0:1", "99.9% by key", "1", "0"],
        ["b", "All records", "All entities", "1", "0"],
    ]
    verdicts = re.findall(r"<summary><b>(.*?)</b>\s*<span[^>]*>(.*?)</span>", text)
    assert verdicts == [("a", "Copied whole; verified"), ("b", "Verification failed")]
    opaque = re.findall(r"cannot see into <code>(.*?)</code> \((.*?)\)", text)
    assert opaque == [("photo", "bytes"), ("extra", "JSON in a string")]
