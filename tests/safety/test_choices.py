"""Links, conditions and erasure lists are judged on all the records, before the target is touched."""

import hashlib
import json
import shlex

import pytest

from tests.safety.jobs import assert_blocked, copied, json_topic, open_risks, tombstones
from tests.support.masking import pseudonym
from tests.support.wire import to_json
from tests.support.world import replacing

pytestmark = pytest.mark.in_memory


def unmasked(world, *flags):
    return world.run(None, "--no-masking", "--sample", "10", *flags)


def erasing(world, end, text):
    (file := world.folder / "erased.txt").write_text(text, "utf-8")
    return "--exclude-entities", f"{end}={file}"


def among_others(text):
    """In the middle, where no sample looks."""
    return ({"id": text if n == 30 else f"other-{n}x"} for n in range(60))


@pytest.mark.parametrize(
    ("listed", "held"),
    [
        ("7", "000007"),
        ("0070", "70.0"),
        ("alfki", "ALFKI"),
        ("7", "CUST-000007"),
        ("C-7", "7"),
        ("4915112345678", "+49 151 12345678"),
        ("Jose", "José"),
        ("1234567890123450000", "1234567890123456789"),
    ],
)
def test_an_id_that_only_nearly_matches(plain, listed, held):
    topic = json_topic(plain, "people", among_others(held))
    result = unmasked(plain, *erasing(plain, f"{topic}:id", f"other-1x\n\n{listed}\n"))
    assert_blocked(plain, result, "erasure-unlike")
    assert "erased.txt:3:" in result.finding("erasure-unlike")["message"]
    assert unmasked(plain, *erasing(plain, f"{topic}:id", held)).code == 0
    assert held not in copied(plain, topic)


@pytest.mark.parametrize(("text", "codes"), [("", ["erasure-list"]), ("1.23457E+11", ["erasure-unlike"]), ("99", [])])
def test_an_empty_list_a_rounded_number_and_an_id_that_the_source_lacks(plain, text, codes):
    topic = json_topic(plain, "people", among_others("123456789012"))
    result = unmasked(plain, *erasing(plain, f"{topic}:id", text))
    assert (result.code, open_risks(result)) == (3 if codes else 0, codes)


def test_a_short_list_cannot_be_guessed_from_the_report(plain):
    topic, report = json_topic(plain, "people", ({"id": n} for n in range(5))), plain.folder / "run.json"
    flags = erasing(plain, f"{topic}:id", "3\n")
    assert hashlib.sha256(b"3\n").hexdigest() not in unmasked(plain, *flags, "--report", report).out
    erasing(plain, f"{topic}:id", "4\n")
    assert "has changed" in plain.command("verify", report, *plain.flags()).err
    long = "\n".join(map(str, range(3, 30)))
    result = unmasked(plain, *erasing(plain, f"{topic}:id", long), *replacing(plain))
    assert hashlib.sha256(long.encode()).hexdigest() in result.out


@pytest.fixture
def shop(plain):
    people = ({"id": n, "email": f"c{n}@example.org", "country": "DE" if n % 2 else "FR"} for n in range(1, 41))
    plain.customers = json_topic(plain, "customers", people, key="id", cleanup_policy="compact")
    orders = ({"id": n, "customer_id": n, "quantity": n} for n in range(1, 41))
    plain.orders = json_topic(plain, "orders", orders, key="id", cleanup_policy="compact")
    plain.link = "--link", f"{plain.orders}:customer_id={plain.customers}:id"
    plain.rules = (
        "*customers:email hash; *customers:{id,country} keep; *:@key keep; *orders:{id,customer_id,quantity} keep"
    )
    return plain


def test_an_erased_id_in_a_topic_that_has_no_link(shop):
    flags = erasing(shop, f"{shop.customers}:id", "20")
    result = unmasked(shop, *flags)
    assert_blocked(shop, result, "erasure-unlinked")
    assert result.finding("erasure-unlinked")["paths"] == ["customer_id"]
    accepted = unmasked(shop, *flags, "--accept", "erasure-unlinked", "--verify", "--format", "text")
    assert accepted.code == 0
    assert "1 record in the copy" in accepted.out
    linked = unmasked(shop, *flags, *shop.link, *replacing(shop), "--verify", "--format", "text")
    assert linked.code == 0
    assert "none in the copy" in linked.out


def test_an_erased_id_as_the_key_of_a_topic_about_the_same_people(shop):
    json_topic(shop, "customer-profiles", ((n, {"theme": "dark"}) for n in range(1, 41)))
    result = unmasked(shop, *erasing(shop, f"{shop.customers}:id", "20"), *shop.link)
    assert_blocked(shop, result, "erasure-unlinked")


def test_records_that_name_an_erased_record_and_have_no_link(shop):
    invoices = json_topic(shop, "invoices", ({"order_id": n} for n in range(1, 41)))
    flags = [*erasing(shop, f"{shop.customers}:email", "c20@example.org")]
    for _ in range(2):
        flags += shlex.split(unmasked(shop, *flags).finding("erasure-unlinked")["hint"].partition("give ")[2])
    assert unmasked(shop, *flags).code == 0
    assert 20 not in copied(shop, invoices, "order_id")


def test_an_erased_email_under_any_name_unless_it_is_blanked(shop):
    mails = json_topic(shop, "mails", ({"x": f"c{n}@example.org"} for n in range(1, 41)))
    flags = *erasing(shop, f"{shop.customers}:email", "c20@example.org"), *shop.link, "--sample", "10"
    assert_blocked(shop, shop.run(f"{shop.rules}; {mails}:x hash", *flags), "erasure-unlinked")
    assert shop.run(f"{shop.rules}; {mails}:x blank", *flags).code == 0


@pytest.mark.parametrize(("path", "listed"), [("id", "20"), ("email", "C20@example.org")])
def test_an_erased_id_that_an_earlier_append_copied(shop, path, listed):
    append = *shop.link, "--if-exists", "append"
    assert shop.run(shop.rules, *append).code == 0
    json_topic(shop, "customers", [(20, None)])
    before = shop.target.contents(shop.customers)
    result = shop.run(shop.rules, *append, *erasing(shop, f"{shop.customers}:{path}", listed))
    assert (result.code, open_risks(result)) == (3, ["erasure-on-target"] * 2)
    assert shop.target.contents(shop.customers) == before
    absent = {"id": "99", "email": "c99@example.org"}[path]
    assert shop.run(shop.rules, *append, *erasing(shop, f"{shop.customers}:{path}", absent), "--verify").code == 0


def test_without_the_secret_earlier_records_cannot_be_searched(shop):
    del shop.environment["KCLONE_SECRET"]
    flags = *shop.link, "--if-exists", "append", *erasing(shop, f"{shop.customers}:email", "c20@example.org")
    assert shop.run(shop.rules, *flags).code == 0
    assert set(open_risks(shop.run(shop.rules, *flags))) == {"erasure-on-target"}
    result = shop.run(shop.rules, *flags, "--accept", "erasure-on-target", "--verify", "--format", "text")
    assert result.code == 0
    assert "could not be searched" in result.out
    assert "none in the copy" not in result.out


def test_verify_searches_the_target_itself(shop):
    report, flags = shop.folder / "run.json", (*shop.link, *erasing(shop, f"{shop.customers}:email", "c20@example.org"))
    assert shop.run(shop.rules, *flags, "--report", report).code == 0
    assert shop.command("verify", report, *shop.flags(shop.rules)).code == 0
    shop.target.produce(shop.customers, [{"key": "20", "value": to_json({"email": pseudonym("c20@example.org")})}])
    result = shop.command("verify", report, *shop.flags(shop.rules))
    assert (result.code, result.json["verification"]["erasures"][0]["in_copy"]) == (3, 1)


def test_verify_does_not_take_the_runs_word_for_what_was_erased(shop):
    report, flags = shop.folder / "run.json", (*shop.link, *erasing(shop, f"{shop.customers}:id", "99"))
    assert unmasked(shop, *flags, "--report", report).code == 0
    erasing(shop, f"{shop.customers}:id", "20")
    result = shop.command("verify", report, *shop.flags(None, "--state-dir", shop.folder / "elsewhere"))
    assert result.code == 3
    assert {"erased", "unexpected"} <= {item["code"] for item in result.json["verification"]["problems"]}


@pytest.mark.parametrize("is_gone", [False, True])
def test_a_key_that_the_list_erases_gets_a_tombstone_that_lasts(shop, is_gone):
    assert shop.run(shop.rules, *shop.link).code == 0
    if is_gone:
        shop.source.delete(shop.customers)
        people = ({"id": n, "email": f"c{n}@example.org", "country": "DE"} for n in range(1, 41) if n != 20)
        json_topic(shop, "customers", people, key="id", cleanup_policy="compact")
    flags = *shop.link, *erasing(shop, f"{shop.customers}:id", "20"), *replacing(shop), "--verify"
    for _ in range(2):
        result = shop.run(shop.rules, *flags, "--where", f"{shop.customers}:id!=5")
        assert result.code == 0, result.why
        assert [tombstones(shop, topic) for topic in (shop.customers, shop.orders)] == [["20"], ["20"]]
        assert copied(shop, shop.orders) == [n for n in range(1, 41) if n not in (5, 20)]


@pytest.mark.parametrize(
    ("parent_field", "named"),
    [("other", "c{}"), ("id", "C{}"), ("number", "{:03}")],
    ids=["wrong field", "letter case", "leading zeros"],
)
def test_a_link_whose_children_find_no_parent(plain, parent_field, named):
    people = json_topic(plain, "people", ({"id": f"c{n}", "number": n, "other": f"x{n}"} for n in range(300)))
    orders = json_topic(plain, "orders", ({"by": named.format(n)} for n in range(80, 120)))
    flags = "--link", f"{orders}:by={people}:{parent_field}", "--subset", f"{people}=50%"
    assert_blocked(plain, unmasked(plain, *flags), "link-unmatched")


def test_one_field_that_is_linked_to_two_parents(shop):
    firms = json_topic(shop, "firms", ({"id": n} for n in range(1, 41)))
    flags = *shop.link, "--link", f"{shop.orders}:customer_id={firms}:id", "--where", f"{shop.customers}:country=DE"
    assert_blocked(shop, unmasked(shop, *flags), "link-unmatched")
    assert unmasked(shop, *flags, "--link", f"{firms}:id={shop.customers}:id").code == 0


def test_links_that_leave_out_every_child(shop):
    refunds = json_topic(shop, "refunds", ({"by": n} for n in range(2, 41, 2)))
    flags = "--link", f"{refunds}:by={shop.customers}:id", "--where", f"{shop.customers}:country=DE"
    assert_blocked(shop, unmasked(shop, *flags), "choice-empty")


@pytest.mark.parametrize("condition", ["country=de", "country=de,FR", "country!=de", "country=AT"])
def test_a_condition_that_misses_deletes_nothing(shop, condition):
    assert unmasked(shop).code == 0
    before = shop.target.contents(shop.customers)
    result = unmasked(shop, "--where", f"{shop.customers}:{condition}", *replacing(shop), "--tombstone-missing")
    assert (result.code, open_risks(result)) == (3, ["choice-empty"])
    assert shop.target.contents(shop.customers) == before


def change(op, key, before=None, after=None):
    return key, {"op": op, "source": {"db": "x"}, "before": before, "after": after}


def history(world, topic):
    return [(item.key().decode(), item.value() and json.loads(item.value())["op"]) for item in world.target.read(topic)]


def test_a_rows_history_goes_or_stays_together(plain):
    rows = {key: {"id": key, "country": "FR" if key == 4 else "DE"} for key in range(1, 5)}
    events = [change("c", key, after=row) for key, row in rows.items()]
    events += [change("d", 1, before={"id": 1}), (1, None)]
    events += [change("u", key, after=rows[key] | {"country": new}) for key, new in ((2, "FR"), (4, "DE"))]
    topic = json_topic(plain, "events", events)
    result = unmasked(plain, "--where", "*:after.country=DE", "--verify")
    assert result.code == 0, result.why
    assert history(plain, topic) == [("1", "c"), ("3", "c"), ("4", "c"), ("1", "d"), ("1", None), ("4", "u")]
    refused = unmasked(plain, "--where", "*:after.country=DE", "--incremental", "--prefix", "i.")
    assert refused.codes == ["error choice-incremental"]


def test_so_it_does_in_a_subset_by_a_column(plain):
    events = [change("c", n, after={"id": n, "owner": f"o{n}"}) for n in range(40)]
    topic = json_topic(plain, "events", events + [change("d", n, before={"id": n}) for n in range(40)])
    assert unmasked(plain, "--subset", "50%", "--subset-by", "*:after.owner", "--verify").code == 0
    inserted, deleted = ([key for key, op in history(plain, topic) if op == kind] for kind in "cd")
    assert 0 < len(inserted) < 40
    assert deleted == inserted


@pytest.mark.brokers
def test_preflight_leaves_a_large_first_pass_to_the_run(plain):
    plain.source.produce(plain.topic, [b'{"country": "DE"}'] * 200_001)
    result = plain.preflight(None, "--no-masking", "--where", "*:country=AT")
    assert (result.code, result.finding("first-pass-pending")["severity"]) == (0, "note")
    assert_blocked(plain, unmasked(plain, "--where", "*:country=AT"), "choice-empty")
