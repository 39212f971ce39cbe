"""The shapes that real topics have. Each test runs scan's rules unedited, and looks at the copy."""

import base64
import datetime
import gzip
import json
import struct
import uuid
from urllib.parse import parse_qs, urlsplit

import pytest
from stdnum import luhn

from tests.app.test_scan import accepted, actions, rule_lines
from tests.support import wire
from tests.support.connect import DATE, envelope, event, event_schema, typed
from tests.support.wire import frame, to_json

pytestmark = pytest.mark.in_memory
SURNAMES = ["Quillfeather", "Okonkwo", "Lindqvist", "Watanabe", "Haddad", "Zielinski", "Ferreira", "Nakamura"]


def copied(world, **topics):
    """Each topic's records are given as JSON values, or as messages. Gives scan's result, and the copies."""
    for name, records in topics.items():
        messages = (item if item.keys() == {"key", "value"} else {"value": to_json(item)} for item in records)
        world.source.produce(f"{world.topic}.{name}", messages)
    scanned = world.scan()
    accepted(world, scanned, "run", "--strict", "--verify")
    return scanned, *([json.loads(value) for value in world.target.values(f"{world.topic}.{name}")] for name in topics)


def links(scanned, world):
    lines = (line for line in scanned.out.splitlines() if line.startswith("#   --link"))
    return {line.split()[-1].replace(f"{world.topic}.", "") for line in lines}


def test_fields_that_share_values_still_join_and_are_linked(world):
    accounts = [{"id": 700_100 + n, "reports_to": 700_100 + n // 4, "status": "open"} for n in range(40)]
    orders = [{"order_id": 9000 + n, "customer_id": 700_100 + n, "total": 1.5} for n in range(40)]
    scanned, new_accounts, new_orders = copied(world, accounts=accounts, orders=orders)
    assert (
        [it["id"] for it in new_accounts] == [it["customer_id"] for it in new_orders] != [it["id"] for it in accounts]
    )
    assert [it["reports_to"] for it in new_accounts] == [new_accounts[n // 4]["id"] for n in range(40)]
    assert [it["order_id"] for it in new_orders] == [it["order_id"] for it in orders]
    assert links(scanned, world) == {"accounts:reports_to=accounts:id", "orders:customer_id=accounts:id"}


def test_a_smallint_agrees_with_an_int_and_text_fits_its_column(world):
    length = {"__debezium.source.column.length": "12"}
    staff = event_schema(employee_id="int16", last_name=typed("string", **length), city="string")
    shifts = event_schema(shift_id="int32", employee_id="int32")
    _, new_staff, new_shifts = copied(
        world,
        employees=[
            json.loads(envelope(staff, event({"employee_id": 20_000 + n, "last_name": "Haddad", "city": "Ulm"})))
            for n in range(30)
        ],
        shifts=[json.loads(envelope(shifts, event({"shift_id": n, "employee_id": 20_000 + n}))) for n in range(30)],
    )
    rows = [it["payload"]["after"] for it in new_staff]
    assert [it["employee_id"] for it in rows] == [it["payload"]["after"]["employee_id"] for it in new_shifts]
    assert all(len(it["last_name"]) <= 12 and len(it["city"]) <= 3 for it in rows)


def test_an_id_or_a_name_inside_text_is_masked_like_its_column(world):
    def customer(n):
        number, name = 700_100 + n, SURNAMES[n % 8]
        value = {"customer_id": number, "last_name": name, "link": f"/crm/customers/{number}", "cv": f"cv/{name}.pdf"}
        return {"key": f"Struct{{id={number}}}", "value": to_json(value)}

    lines = [
        {"order_id": 12_000 + n, "customer_id": f"SCH{chr(65 + n)}C", "ref": f"SCH{chr(65 + n)}C/{12_000 + n}"}
        for n in range(20)
    ]
    _, customers, new_lines = copied(world, customers=map(customer, range(24)), lines=lines)
    for item, it in zip(world.target.read(f"{world.topic}.customers"), customers, strict=True):
        assert item.key().decode() == f"Struct{{id={it['customer_id']}}}"
        assert it["link"] == f"/crm/customers/{it['customer_id']}"
        assert it["cv"] == f"cv/{it['last_name']}.pdf"
        assert it["last_name"] not in SURNAMES
    assert [it["ref"] for it in new_lines] == [f"{it['customer_id']}/{12_000 + n}" for n, it in enumerate(new_lines)]
    assert new_lines != lines


def test_urls_and_packed_values_are_opened(world):
    def visit(n):
        packed = base64.b64encode(gzip.compress(to_json({"email": f"p{n}@mail.example", "count": n}))).decode()
        return {
            "url": f"https://shop.example/login?tel=%2B1+415+555+02{n:02}&password=hunter{n}&lang=de",
            "blob": packed,
        }

    _, visits = copied(world, visits=map(visit, range(20)))
    for n, it in enumerate(visits):
        query, inner = parse_qs(urlsplit(it["url"]).query), json.loads(gzip.decompress(base64.b64decode(it["blob"])))
        assert it["url"].startswith("https://shop.example/login?tel=")
        assert "55502" not in query["tel"][0].replace(" ", "")
        assert (query["password"], query["lang"], inner["count"]) == (["***"], ["de"], n)
        assert inner["email"].endswith("@example.com")


def test_a_clicks_parameters_are_judged_by_their_values_and_its_key_still_joins(world):
    def click(n):
        session = str(uuid.uuid5(uuid.NAMESPACE_DNS, str(n)))
        value = {
            "user_id": 300_000 + n,
            "session_id": session,
            "referrer": f"https://mail.example/c?to=p{n}%40mail.example",
        }
        return {"key": f"eu|{value['user_id']}|{session}", "value": to_json(value)}

    scanned, clicks = copied(world, click=map(click, range(40)))
    assert actions(scanned)["referrer.@query.to"] == "fake kind=email"
    assert links(scanned, world) == set()
    keys = [message.key().decode() for message in world.target.read(f"{world.topic}.click")]
    assert keys == [f"eu|{it['user_id']}|{it['session_id']}" for it in clicks]


def test_a_code_is_no_measure_because_its_topic_is_named_like_one(world):
    codes = [f"dev-{uuid.uuid5(uuid.NAMESPACE_DNS, str(n)).hex[:20]}" for n in range(40)]
    scanned, _ = copied(
        world, clicks=({"key": code, "value": to_json({"email": f"p{n}@mail.example"})} for n, code in enumerate(codes))
    )
    assert actions(scanned)["@key"].startswith("permute")


def test_a_pair_is_judged_by_its_key_and_a_wrapper_by_its_field(world):
    def span(n):
        pairs = {"user.last_name": {"stringValue": SURNAMES[n % 8]}, "http.status_code": {"intValue": "200"}}
        pairs |= {"http.method": {"stringValue": "GET"}, "enduser.id": {"intValue": str(5_000_000 + n)}}
        return {"attributes": [{"key": key, "value": value} for key, value in pairs.items()]}

    items = [
        {"NewImage": {"password": {"S": f"hunter{n}"}, "pin": {"N": str(4000 + n)}, "quantity": {"N": "3"}}}
        for n in range(20)
    ]
    _, spans, new_items = copied(world, spans=map(span, range(20)), items=items)
    for n, (name, status, method, user) in enumerate([pair["value"] for pair in it["attributes"]] for it in spans):
        assert (status, method) == ({"intValue": "200"}, {"stringValue": "GET"})
        assert name["stringValue"] not in SURNAMES
        assert int(user["intValue"]) != 5_000_000 + n
    images = [it["NewImage"] for it in new_items]
    assert {(it["password"]["S"], it["quantity"]["N"], it["pin"]["N"].isdigit()) for it in images} == {
        ("***", "3", True)
    }
    assert [it["pin"] for it in images] != [it["NewImage"]["pin"] for it in items]


def test_types_stay_and_no_exact_point_does(world):
    types = {"mysqlType": {"email": "varchar(120)", "phone": "bigint(20)"}, "sqlType": {"email": 12, "phone": -5}}
    wkb = base64.b64encode(b"\1\1\0\0\0" + struct.pack("<dd", 13.41053, 52.52437)).decode()
    _, (row,) = copied(
        world, canal=[types | {"data": [{"email": "p@mail.example"}], "at": {"x": 13.41053, "y": 52.52437, "wkb": wkb}}]
    )
    assert row | types == row
    assert row["at"] == {"x": 13.4, "y": 52.5, "wkb": ""}


def test_a_column_keeps_its_kind_and_shape(world):
    schema = event_schema(
        customer_id="int32", title="string", company_name="string", order_date=typed("int32", DATE), floor="string",
        house_number="string", card_last4="string", card_number="string", email="string", ssn="string", born="int64",
    )  # fmt: skip
    rows = [
        {"customer_id": n, "title": "Sales Manager", "company_name": f"{SURNAMES[n % 8]} Trading", "floor": "3"}
        | {"order_date": 2000 + n * 400, "house_number": f"{n + 10}", "card_last4": f"{4000 + n}", "email": ""}
        | {"card_number": "4539578763621486", "ssn": f"536-90-{4300 + n}", "born": 400_000_000_000 + n * 10**10}
        for n in range(30)
    ]
    _, events = copied(world, customers=[json.loads(envelope(schema, event(row))) for row in rows])
    for row, copy in zip(rows, (it["payload"]["after"] for it in events), strict=True):
        assert [copy[name] for name in ("title", "order_date", "email")] == [row["title"], row["order_date"], ""]
        assert all(
            copy[name].isdigit() and len(copy[name]) == len(row[name])
            for name in ("floor", "house_number", "card_last4")
        )
        assert luhn.is_valid(copy["card_number"])
        assert copy["ssn"][3::3][:2] == "--"
        assert copy["born"] % 86_400_000 == 0 < row["born"] - copy["born"] < 366 * 86_400_000
        assert not any(name in copy["company_name"] for name in SURNAMES)


def test_what_is_not_understood_is_not_copied_and_small_sets_come_first(world):
    def row(n):
        known = {
            "patient_id": 10**6 + n,
            "status": "open",
            "created_at": "2026-01-01T10:00:00Z",
            "dx": ["E11.9", "J45"][n % 2],
        }
        unknown = {
            "kdnr": 55_000 + n,
            "gebdat": f"20{n % 20:02}-03-04",
            "grp": ["AB", "O"][n % 2],
            "brutto": 3100.5 + n,
        }
        return (
            known
            | unknown
            | {"has_disability": True, "sex": "FM"[n % 2], "nuss": f"28/{n:08}", "plcyhldr": {"id": 70_000 + n}}
        )

    scanned, _ = copied(world, visits=map(row, range(40)))
    assert {path for path, action in actions(scanned).items() if action == "harmless"} == {"status", "created_at"}
    review = [line.split()[0].partition(":")[2] for line in rule_lines(scanned) if "REVIEW" in line]
    assert "grp" in review
    assert review == list(actions(scanned))[: len(review)]
    assert " keep " not in " ".join(line.partition("#")[0] for line in rule_lines(scanned))


def test_what_cannot_be_seen_into_is_erased_or_stops_the_run(world):
    _, (row,) = copied(world, docs=[{"body": "<p><n>Quillfeather</n></p>", "export": "Quillfeather;Ulm;3"}])
    assert "Quillfeather" not in str(row)
    world.source.produce(f"{world.topic}.wide", ["Quillfeather".encode("utf-16")])
    (world.folder / "rules.txt").write_text(world.scan().out)
    assert world.run(None, "--rules", world.folder / "rules.txt", "--prefix", "x").code == 3


def test_only_the_messages_in_use_get_lines(double_world):
    world, text = double_world, 'syntax = "proto3"; message A { string status = 1; } message B { string email = 1; }'
    schema_id = world.source.register(f"{world.topic}-value", text, "PROTOBUF")
    world.source.produce(
        world.topic, [frame(schema_id, b"\0" + wire.message_class(text)(status="ok").SerializeToString())]
    )
    scanned = world.scan()
    assert actions(scanned) == {"status": "harmless"}
    accepted(world, scanned, "run", "--strict")
    world.source.produce(world.topic, [frame(schema_id, b"\2\2\n\1a")])
    assert world.run(None, "--rules", world.folder / "scanned.txt", "--prefix", "x").codes == ["error field-unlisted"]


def test_a_rare_property_gets_its_line(world):
    rows = [{"count": n} | ({"email": "p@mail.example"} if n in (400, 600) else {}) for n in range(1000)]
    world.source.produce(world.topic, map(to_json, rows))
    assert actions(world.scan("count keep")) == {"email": "fake kind=email"}
    accepted(world, world.scan(), "run")


def test_mongodb_before_its_first_update(world):
    def change(n, **more):
        after = json.dumps({"_id": f"user-{n:06}", "email": f"p{n}@mail.example"})
        value = {"after": after, "source": {"connector": "mongodb"}, "op": "r", "ts_ms": 1} | more
        return {"key": to_json({"id": json.dumps(f"user-{n:06}")}), "value": to_json(value)}

    world.source.produce(world.topic, map(change, range(9)))
    scanned = world.scan()
    changed = {"updatedFields": '{"email": "new@mail.example"}', "removedFields": None}
    world.source.produce(world.topic, [change(1, op="u", updateDescription=changed)])
    accepted(world, scanned, "run", "--verify")
    for item in world.target.read(world.topic):
        assert json.loads(json.loads(item.key())["id"]) == json.loads(json.loads(item.value())["after"])["_id"]
        assert b"mail.example" not in item.value()


def test_one_persons_fakes_agree_across_topics(world):
    def user(n):
        place = {"city": "Leeds", "postcode": "LS1 4AP", "country": "UK"}
        return {
            "id": n + 1,
            "first_name": "Zq",
            "last_name": SURNAMES[n % 8],
            "email": f"p{n}@mail.example",
            "address": place,
        }

    mails = [{"to_email": f"p{n}@mail.example", "status": "sent"} for n in range(20)]
    _, users, new_mails = copied(world, users=map(user, range(20)), mails=mails)
    assert [it["email"] for it in users] == [it["to_email"] for it in new_mails]
    assert all(" " in it["address"]["postcode"] for it in users)


def test_the_files_unlisted_line_is_a_default_that_the_flag_overrides(world):
    world.users()
    (rules := world.folder / "file.txt").write_text("\ufeffUNLISTED  Fail # strict\r\n*:email hash\r\n*:@key keep")
    assert world.preflight(None, "--rules", rules).codes == ["error field-unlisted"]
    assert world.preflight(None, "--rules", rules, "--unlisted", "mask").code == 0
    for line, why in (("unlisted drop", "write unlisted keep"), ("unlisted fail\nunlisted keep", "keep one")):
        rules.write_text(f"{line}\n*:email hash")
        assert why in world.preflight(None, "--rules", rules).err


def test_a_maps_entries_are_judged_one_by_one(world):
    schema = wire.record("Member", name="string", attrs=wire.avro_map("string"))
    schema_id = world.source.register(f"{world.topic}.members-value", schema)
    attrs = [{"tier": "gold", "mothers_maiden_name": SURNAMES[n % 8], "religion": "catholic"} for n in range(60)]
    values = (frame(schema_id, wire.to_avro(schema, {"name": "Ann Archer", "attrs": it})) for it in attrs)
    world.source.produce(f"{world.topic}.members", ({"value": value} for value in values))
    accepted(world, world.scan(), "run", "--strict", "--verify")
    copies = b"".join(world.target.values(f"{world.topic}.members"))
    assert copies.count(b"gold") == 60
    assert [word for word in (*SURNAMES, "catholic") if word.encode() in copies] == []


def test_beside_a_patient_a_measure_or_a_category_is_not_harmless(world):
    visits = [
        {"patient_id": 7_000_000 + n, "cd4_count": 300 + 7 * n, "department": "oncology", "status": "done"}
        for n in range(40)
    ]
    _, copies = copied(world, visits=visits)
    assert {it["status"] for it in copies} == {"done"}
    assert "oncology" not in str(copies)
    assert [it["cd4_count"] for it in copies] != [it["cd4_count"] for it in visits]


def test_a_text_with_two_kinds_of_id_agrees_with_both(world):
    def ride(n):
        number, ride_id = 10_000_000 + 977 * n, str(uuid.uuid5(uuid.NAMESPACE_URL, str(n)))
        return {"rider_id": number, "ride_id": ride_id, "href": f"/v1/riders/{number}/trips/{ride_id}"}

    _, rides = copied(world, rides=map(ride, range(40)))
    assert [it["href"] for it in rides] == [
        f"/v1/riders/{it['rider_id']}/trips/{uuid.UUID(it['ride_id'])}" for it in rides
    ]
    assert rides[0]["rider_id"] != 10_000_000


def test_an_id_with_a_pattern_in_one_topic_still_joins(world):
    schema = wire.json_object(patient_id={"type": "string", "pattern": "^PT-[0-9]{6}$"})
    schema_id = world.source.register(f"{world.topic}.visits-value", schema, "JSON")
    rows = [{"patient_id": f"PT-{104_000 + 7 * n}"} for n in range(40)]
    world.source.produce(f"{world.topic}.visits", ({"value": frame(schema_id, to_json(row))} for row in rows))
    _, patients = copied(world, patients=rows)
    assert [json.loads(value[5:]) for value in world.target.values(f"{world.topic}.visits")] == patients != rows


def test_a_relative_is_somebody_else_and_a_written_birth_date_stays_a_date(world):
    def patient(n):
        contact = {"name": f"Mary {SURNAMES[n % 7]}", "relation": "spouse"}
        born, phone = f"{n % 28 + 1:02}/{n % 12 + 1:02}/{1950 + n}", f"+49 171 55{n:05}"
        row = {"patient_id": 7_000_000 + n, "name": f"Carl {SURNAMES[n % 8]}", "phone": phone, "date_of_birth": born}
        return row | {"emergency_contact": contact, "address": {"city": "Ulm", "country": "DE"}}

    _, patients = copied(world, patients=map(patient, range(40)))
    for n, it in enumerate(patients):
        assert datetime.datetime.strptime(it["date_of_birth"], "%d/%m/%Y").date() == datetime.date(1950 + n, 1, 1)
        assert it["name"] not in it["emergency_contact"].values()
        assert it["phone"].startswith("+49")


@pytest.mark.parametrize(
    ("slip", "right", "message"),
    [
        ('name hash when="kind=Person"', 'name hash when="kind=person"', "write kind=person"),
        ("born shift days=30 unit=s", "born shift days=30 unit=ms", "give a smaller unit"),
        ("born truncate to=year unit=ns", "born truncate to=year unit=ms", "give a larger unit"),
        ('code permute part="([0-9]+)"', "code permute", "the same part="),
        ('code permute part="([A-Z]+)-([0-9]+)"', 'code permute part="(([A-Z]+)-([0-9]+))|(?:x(y)|(z))"', "two groups"),
    ],
)
def test_a_slip_that_would_leave_data_clear_or_break_a_join_is_refused(world, slip, right, message):
    rows = [
        {"kind": "person", "name": "x", "born": 4 * 10**11 + n * 10**10, "code": f"PT-{7_104_000 + n}"}
        for n in range(30)
    ]
    for name in "ab":
        rows_as_json = ({"value": to_json(row).replace(b'"code"', b'"patient_id"')} for row in rows)
        world.source.produce(f"{world.topic}.{name}", rows_as_json)

    def preflight(rule):
        rules = f"{world.topic}.a:{rule.replace('code', 'patient_id')}\n*:patient_id permute\n*:{{name,born}} keep\n"
        (world.folder / "rules.txt").write_text(rules)
        return world.command("preflight", *world.flags(None, "--rules", world.folder / "rules.txt"))

    refused = preflight(slip)
    assert refused.code in (2, 3)
    assert message in refused.out + refused.err
    assert preflight(right).code == 0
