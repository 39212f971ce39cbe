"""Personal data that kclone can see stops the run before it writes, and the output says how to settle it."""

import json

import pytest

from tests.safety.jobs import accept_flags, assert_blocked, avro_topic, json_topic, open_risks, pasted
from tests.support.masking import pseudonym
from tests.support.wire import frame, json_object, message_class, record, to_avro, to_json

pytestmark = pytest.mark.in_memory

MORE = ("first_name", "last_name", "street", "postcode", "phone", "passport_number", "ip_address", "birth_date")
IBAN = "DE89370400440532013000"


def person(n):
    named = {"email": f"p{n}@example.org", "ssn": f"536-22-{1000 + n}", "iban": IBAN, "password_hash": f"$2b$12${n}x"}
    return named | dict.fromkeys(MORE, f"Value{n}") | {"plan": "gold"}


@pytest.fixture
def people(plain):
    plain.people = json_topic(plain, "people", map(person, range(20)), key="email")
    plain.other = json_topic(plain, "weather", ({"degrees": n} for n in range(5)))
    plain.rules = f"{plain.people}:email hash"
    return plain


def test_every_field_is_named_and_nothing_is_written(people):
    result = people.run(people.rules)
    assert_blocked(people, result, "field-looks-personal", "topic-unmasked", "value-elsewhere")
    risk = result.finding("field-looks-personal")
    assert (risk["severity"], risk["risk"]) == ("error", True)
    assert set(risk["paths"]) >= person(0).keys() - {"email", "plan"}
    text = people.run(people.rules, "--format", "text", "--quiet").out
    assert [name for name in risk["paths"] if f"{name} (" not in text] == []
    assert " more" not in text
    assert "p1@" not in text


def test_the_lines_that_mask_settle_it(people):
    text = people.run(people.rules, "--format", "text").out
    masks = pasted(text, "# To mask")
    assert len({line.split()[0] for line in masks}) == len(masks)
    keeps = [line for line in pasted(text, "# Or, to copy") if line.startswith(people.other)]
    result = people.run("; ".join([people.rules, *masks, *keeps]), "--verify")
    assert (result.code, open_risks(result)) == (0, []), result.why
    records = people.target.read(people.people)
    assert {item.key().decode() for item in records} == {pseudonym(f"p{n}@example.org") for n in range(20)}
    assert [text for text in (IBAN, "536-22", "$2b$", "Value1") if text.encode() in records[1].value()] == []


def test_so_do_the_lines_that_keep_and_accept(people):
    text = people.run(people.rules, "--format", "text").out
    rules = "; ".join([people.rules, *pasted(text, "# Or, to copy")])
    result = people.run(rules, *accept_flags(text), "--verify", "--format", "text")
    assert result.code == 0, result.out
    assert "risks accepted" in result.out.splitlines()[-1]
    assert json.loads(people.target.values(people.people)[0])["iban"] == IBAN


@pytest.mark.parametrize("flag", ["--no-masking", "--raw"])
def test_a_decision_to_mask_nothing_is_no_risk(people, flag):
    assert people.run(None, flag, "--verify").code == 0


def test_scans_rules_need_no_accept(people):
    (people.folder / "scanned.txt").write_text(people.scan().out)
    result = people.run(None, "--rules", people.folder / "scanned.txt")
    assert (result.code, open_risks(result)) == (0, []), result.why


def test_a_keep_on_everything_is_no_review_of_a_field(plain):
    topic = json_topic(plain, "notes", ({"n": n, "x": f"write to p{n}@example.org"} for n in range(5)))
    assert_blocked(plain, plain.run("** keep"), "personal-data")
    assert plain.preflight("x keep; ** keep").code == 0
    assert plain.run(f"{topic}:** keep # [accept personal-data]", "--verify").code == 0


def events(rows):
    return [{"op": "u", "source": {"connector": "postgresql"}, "before": row, "after": row} for row in rows]


@pytest.mark.parametrize("rest", ["", "; ** keep"])
def test_the_other_row_of_a_change_event(plain, rest):
    json_topic(plain, "events", events({"grade": f"g{n}"} for n in range(3)))
    assert_blocked(plain, plain.run(f"after.grade redact{rest}"), "rule-twin-clear")
    assert plain.run(f"{{before,after}}.grade redact{rest}").code == 0


def test_a_key_header_that_is_left_clear(plain):
    json_topic(plain, "events", ((json.dumps({"n": 10**7 + n}), row) for n, row in enumerate(events([{"x": 1}] * 3))))
    result = plain.run("@key.n permute")
    assert_blocked(plain, result, "rule-key-header")
    assert plain.run("; ".join(["@key.n permute", *result.finding("rule-key-header")["lines_to_add"]])).code == 0


def test_a_schema_whose_default_is_a_masked_value(plain):
    schema = record("P", email=("string", {"default": "p0@example.org"}))
    avro_topic(plain, "people", schema, [{"email": "p0@example.org"}])
    assert_blocked(plain, plain.run("email hash"), "schema-holds-value")
    assert plain.target.get("subjects") == []


@pytest.fixture
def renamed(plain):
    for name in ("diag", "diagnosis"):
        schema = record("Visit", n="long", **{name: "string"})
        plain.visits = avro_topic(plain, "visits", schema, ({"n": n, name: f"code {n % 2}"} for n in range(20)))
    return plain


@pytest.mark.parametrize("rules", ["diagnosis redact", "diagnosis scrub", "diagnosis redact; ** keep"])
def test_a_field_that_an_older_version_has_under_another_name(renamed, rules):
    result = renamed.run(rules)
    assert result.code == 3
    assert result.finding("rule-version-uncovered")["lines_to_add"] == [
        f"{renamed.visits}:diag {rules.split()[1].rstrip(';')}"
    ]


@pytest.mark.parametrize(
    ("rules", "flags"), [("{diag,diagnosis} redact", ()), ("diagnosis redact; n keep", ("--unlisted", "mask"))]
)
def test_it_passes_once_both_names_are_masked(renamed, rules, flags):
    assert renamed.run(rules, *flags).code == 0
    assert not [value for value in renamed.target.values(renamed.visits) if b"code" in value]


@pytest.mark.parametrize(
    "flags",
    [
        ("--where", "*:{}!=code 1"),
        ("--exclude-entities", "*:{}=LIST"),
        ("--subset", "50%", "--subset-by", "*:{}"),
        ("--link", "OTHER:code=VISITS:{}"),
    ],
    ids=lambda flags: flags[0],
)
def test_so_it_is_for_whatever_else_names_a_field(renamed, flags):
    (renamed.folder / "list").write_text("code 7")
    other = json_topic(renamed, "other", [{"code": "code 1"}])

    def risks(path):
        given = (flag.format(path).replace("LIST", str(renamed.folder / "list")) for flag in flags)
        named = (flag.replace("OTHER", other).replace("VISITS", renamed.visits) for flag in given)
        return open_risks(renamed.preflight(None, "--no-masking", *named))

    assert risks("diagnosis") == ["choice-version-uncovered"]
    assert risks("{diag,diagnosis}") == []


@pytest.mark.parametrize("option", ["n blank when=diagnosis=x", "n noise percent=5 per=diagnosis"])
def test_and_for_the_options_of_a_rule(renamed, option):
    assert "rule-version-uncovered" in open_risks(renamed.preflight(f"{option}; {{diag,diagnosis}} keep"))


def test_a_version_that_only_lacks_the_field_is_clean(plain):
    avro_topic(plain, "visits", record("Visit", n="long"), [{"n": 1}])
    avro_topic(plain, "visits", record("Visit", n="long", diagnosis="string"), [{"n": 2, "diagnosis": "x"}])
    assert plain.run("diagnosis redact", "--where", "*:diagnosis!=y").code == 0


SMALLINT = {"type": "int", "connect.type": "int16"}


@pytest.mark.parametrize(("first", "codes"), [(10_000, ["rule-breaks-join"]), (1000, [])])
def test_one_action_on_two_widths(plain, first, codes):
    ids = range(first, first + 40)
    avro_topic(plain, "regions", record("R", id=SMALLINT), ({"id": n} for n in ids))
    avro_topic(plain, "shops", record("S", region_id="int"), ({"region_id": n} for n in ids))
    assert open_risks(plain.preflight("*regions:id permute; *shops:region_id permute")) == codes


def test_even_if_the_sample_has_no_such_id(plain):
    ids = [*range(1, 20), *range(10_000, 10_020), *range(20, 40)]
    regions = avro_topic(plain, "regions", record("R", id=SMALLINT), ({"id": n} for n in ids))
    shops = avro_topic(plain, "shops", record("S", region_id="int"), ({"region_id": n} for n in ids))
    flags = "--link", f"{shops}:region_id={regions}:id", "--sample", "10"
    assert_blocked(plain, plain.run("*regions:id permute; *shops:region_id permute", *flags), "rule-breaks-join")


def test_two_spellings_of_one_result_are_no_fault(plain):
    people = json_topic(plain, "people", ({"code": f"code-{n:06}"} for n in range(10)))
    notes = json_topic(plain, "notes", ({"code": f"code-{n:06}"} for n in range(10)))
    rules = f"{people}:code hash; {notes}:code hash except=none"
    result = plain.run(rules, "--link", f"{notes}:code={people}:code")
    assert (result.code, result.codes) == (0, [])


def test_a_foreign_key_that_is_kept_beside_its_masked_parent(plain):
    json_topic(plain, "customers", ({"id": n} for n in range(1, 30)))
    orders = json_topic(plain, "orders", ({"id": n, "customer_id": n} for n in range(1, 30)))
    result = plain.run("*customers:id permute; *orders:id keep; *orders:customer_id keep")
    assert_blocked(plain, result, "rule-breaks-join")
    assert result.finding("rule-breaks-join")["lines_to_add"] == [f"{orders}:customer_id permute"]


def test_unrelated_counters_are_no_join(plain):
    json_topic(plain, "customers.eu", ({"id": n} for n in range(1, 30)))
    json_topic(
        plain, "orders.eu", ({"id": n, "customer_id": n, "customer_no": "x"} for n in range(1, 30)), key="customer_id"
    )
    rules = "*customers.eu:id permute; *orders.eu:@key permute; *orders.eu:customer_id permute; *orders.eu:** keep"
    assert "rule-breaks-join" not in open_risks(plain.preflight(rules))


def test_an_empty_topic_needs_no_rule(plain):
    topic = json_topic(plain, "weather", [{"degrees": 1}])
    json_topic(plain, "new", [])
    assert plain.run(f"{topic}:degrees keep").code == 0


def test_a_schema_file_with_two_fields_swapped(plain):
    written = record("P", email="string", city="string")
    plain.source.produce(
        plain.topic, (to_avro(written, {"email": f"p{n}@example.org", "city": "Ulm"}) for n in range(50))
    )
    (file := plain.folder / "p.avsc").write_text(json.dumps(record("P", city="string", email="string")))
    flags = "email hash; city keep", "--schema", f"{plain.topic}={file}"
    assert_blocked(plain, plain.run(*flags), "personal-data")
    file.write_text(json.dumps(written))
    assert plain.run(*flags, "--verify").code == 0


@pytest.mark.parametrize("flags", [(), ("--keep-unknown-fields",)])
def test_messages_with_a_length_before_them(plain, flags):
    text = 'syntax = "proto3"; message P { string email = 1; }'
    (file := plain.folder / "p.proto").write_text(text)
    bodies = [message_class(text)(email=f"{n}@example.org".rjust(32, "p")).SerializeToString() for n in range(9)]
    wrapped = message_class('syntax = "proto3"; message W { bytes body = 4; }')
    # A length of 34 reads as the tag of field 4, so the whole message passes for one unknown field.
    plain.source.produce(plain.topic, (wrapped(body=body).SerializeToString() for body in bodies))
    result = plain.run("email hash", "--schema", f"{plain.topic}={file}#P", *flags)
    assert_blocked(plain, result, "schema-mismatch")


def test_a_misspelt_exclude_and_a_misspelt_choice(plain):
    topic = json_topic(plain, "patients", [{"grade": "a", "score": "b"}])
    assert_blocked(plain, plain.run("grade redact", "--exclude", f"{topic}x"), "exclude-unused")
    assert_blocked(plain, plain.run(f"{topic}:{{grade,scroe}} redact"), "rule-unmatched")
    assert plain.run("grade redact", "--exclude", "long-gone").codes == ["warning exclude-unused"]


def test_a_tag_cannot_be_seen_behind_a_missing_reference(plain):
    schema = json_object(a={"type": "string", "confluent:tags": ["PII"]}, b={"$ref": "other.json"})
    schema_id = plain.source.register(f"{plain.topic}-value", schema, "JSON")
    plain.source.produce(plain.topic, [frame(schema_id, to_json({"a": "x"}))])
    assert plain.preflight("@tag.PII redact").codes == ["risk schema-incomplete"]
    assert plain.preflight("a redact").codes == ["warning schema-incomplete"]


@pytest.mark.parametrize("condition", ["email=p1@example.org", "email==p1@example.org", "emial=p1@example.org"])
def test_no_output_has_a_masked_value_of_a_condition(plain, condition):
    json_topic(plain, "people", ({"email": f"p{n}@example.org"} for n in range(3)))
    files = [plain.folder / name for name in ("run.json", "run.html")]
    flags = "--where", f"*:{condition}", "--report", files[0], "--report", files[1], "--verbose", "--format", "text"
    result = plain.run("email hash", *flags, "--verify")
    assert "p1@" not in result.out + result.err + "".join(file.read_text() for file in files)
    if not result.code:
        assert "email=***" in result.out
        assert plain.command("verify", files[0], *plain.flags("email hash", *flags[:2])).code == 0
        assert "Give the run's --where" in plain.command("verify", files[0], *plain.flags("email hash")).err


NAMES = [f"{first} {last}" for first in ("Ann", "Jonas", "Priya") for last in ("Okafor", "Castellano", "Becker")]


@pytest.mark.parametrize(
    ("rules", "codes"),
    [
        ("full_name scrub; email hash", ["field-looks-personal"]),
        ("** scrub", ["field-looks-personal"]),
        ("full_name hash; email scrub find=phone", ["field-looks-personal"]),
        ("full_name hash; email mask lower=keep digit=keep", ["rule-changes-nothing"]),
        ("full_name mask; email scrub", []),
    ],
)
def test_an_action_that_leaves_its_values_as_they_are(plain, rules, codes):
    json_topic(plain, "people", ({"full_name": name, "email": f"p{n}@example.org"} for n, name in enumerate(NAMES)))
    assert open_risks(plain.preflight(rules)) == codes


@pytest.mark.parametrize(
    ("body", "action", "codes"),
    [
        ("This is {}, call +1 415 555 0100", "scrub", ["value-elsewhere"]),
        ("Write to desk@example.org or +1 415 555 0100", "scrub find=phone", ["personal-data"]),
        ("The lock is stuck, call +1 415 555 0100", "scrub", []),
    ],
)
def test_what_scrub_leaves_is_searched(plain, body, action, codes):
    json_topic(plain, "people", ({"full_name": name} for name in NAMES))
    json_topic(plain, "tickets", ({"body": body.format(name)} for name in NAMES))
    assert open_risks(plain.preflight(f"*people:full_name hash; *tickets:body {action}")) == codes


@pytest.mark.parametrize(("path", "codes"), [("/v1/m/{}/rides", ["value-elsewhere"]), ("/v1/m/9{}/rides", [])])
def test_a_short_id_inside_a_text_of_its_own_record(plain, path, codes):
    json_topic(plain, "rides", ({"member": n, "path": path.format(n)} for n in range(400_000, 400_020)))
    assert open_risks(plain.preflight("member permute; path keep")) == codes


def test_a_headers_name_that_holds_a_masked_value_is_not_printed(plain):
    mails = [f"p{n}@example.org" for n in range(9)]
    plain.source.produce(
        plain.topic, ({"value": to_json({"owner": it}), "headers": [(f"ack-{it}", "1")]} for it in mails)
    )
    page = plain.folder / "run.html"
    result = plain.run("owner hash", "--report", page)
    assert_blocked(plain, result, "value-elsewhere")
    assert "no rule can mask that" in result.finding("value-elsewhere")["hint"]
    assert "example.org" not in result.out + page.read_text() + plain.scan().out
