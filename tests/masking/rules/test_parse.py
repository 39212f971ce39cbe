import codecs

import pytest

from kclone import Job
from kclone.config.inputs import masking_of
from kclone.errors import UsageError
from kclone.limits import MAX_FILE_BYTES, MAX_PATH_SEGMENTS
from kclone.masking.records import spec
from kclone.masking.rules.parse import parse_rules
from tests.support.masking import rules_of

CLEAN = 'users:contact.email hash length=20\nusers:name redact with="a # b"\n*:/(^|\\.)ssn$/ mask if=ssn\n'


def understood(tmp_path, content):
    (tmp_path / "rules.txt").write_bytes(content)
    rules = spec.rules_of(masking_of(Job(topic="t", rules=tmp_path / "rules.txt")))
    return [(rule.topic, rule.path.text, rule.action) for rule in rules]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" hash ", "\t\thash\t").replace(" mask", "\xa0mask"),
        CLEAN.replace("\n", "   # why\n\n  "),
        CLEAN.replace("hash length", "HASH Length").replace("if=ssn", "IF = SSN"),
        CLEAN.rstrip(),
    ],
)
def test_a_file_as_people_save_it(tmp_path, saved):
    assert understood(tmp_path, saved.encode()) == [
        ("users", "contact.email", "hash length=20"),
        ("users", "name", 'redact with="a # b"'),
        ("*", r"/(^|\.)ssn$/", "mask if=ssn"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (codecs.BOM_UTF16_LE + CLEAN.encode("utf-16-le"), "Save it as UTF-8"),
        (CLEAN.encode("utf-16-le"), "Save it as UTF-8"),
        (b"# only a comment\n", "has no rules"),
        (b"#" * (MAX_FILE_BYTES + 1), "larger than 8 MiB"),
    ],
    ids=["utf-16", "utf-16 without a BOM", "empty", "huge"],
)
def test_files_that_are_refused(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        understood(tmp_path, content)


MISTAKES = {
    "email hash": "expected topic:field.path action",
    "t:email": "no action; the actions are hash, redact",
    "t:email hsah": "did you mean hash?",
    "t:email hash lenght=4": "did you mean length?",
    "t:email hash length=0": "from 1 to 64",
    "t:email hash length=8 length=9": "given twice",
    "t:email fake": "needs kind=",
    "t:email fake kind=emial": "did you mean email?",
    "t:email redact with=a b": "is quoted",
    "t:email redact with=“a”": "straight double quotes",
    "t:items[0].note hash": "an index would leave",
    "t:a..b hash": "empty segment",
    't:"a.b hash': "unbalanced quote",
    "t:a** hash": "stands alone",
    "t:@heder.x hash": "did you mean @header?",
    "t:@header hash": "needs a name",
    "t:/(?=a)/ hash": "RE2",
    "t:@key hash into=x": "need a field inside an object",
    "a,b:email hash": "one topic to a line",
    f"t:{'a.' * MAX_PATH_SEGMENTS}a hash": "at most 100 segments",
}


def test_every_mistake_is_reported_at_once_with_its_line():
    with pytest.raises(UsageError) as caught:
        parse_rules("\n".join(MISTAKES), "rules.txt")
    lines = str(caught.value).splitlines()
    assert len(lines) == len(MISTAKES)
    for number, (line, wanted) in enumerate(zip(lines, MISTAKES.values(), strict=True), 1):
        assert line.startswith(f"rules.txt:{number}: ")
        assert wanted in line


def test_a_regex_that_would_backtrack_for_ever_ends():
    (rule,) = rules_of("/^(a+)+$/ hash")
    assert not rule.path.regex_finds("a" * 1_000_000 + "!")
