"""Distinctive values and secrets go in, every failure path is driven, and none of them comes out."""

import base64
import json
import shutil
import signal

from tests.support.wire import avro_map, frame, json_object, record, to_avro, to_json
from tests.support.world import finished
from tests.testbed.servers import free_port

CANARY = "zqxcanary"
FITS = "email partial first=3 last=0"
PLUGIN = """from kclone.maskers import Kind, Masker
def fail(text):
    raise {}(text)
BOOM = Masker("boom", "Fails.", frozenset([Kind.STRING]), lambda setting: fail if {} else fail(setting.secret))"""


def plant(world):
    email = f"{CANARY}@example.org"
    schema = record("U", email="string", code="string", extra=avro_map("string"), payload="string")
    avro_id = world.source.register(f"{world.topic}a-value", schema)
    good = frame(
        avro_id, to_avro(schema, {"email": email, "code": CANARY, "extra": {email: CANARY}, "payload": f"{{{CANARY}"})
    )
    damaged = [good[:-4], good + CANARY.encode(), CANARY.encode(), frame(99_999, CANARY.encode())]
    world.source.produce(
        f"{world.topic}a",
        [{"key": email, "value": value, "headers": [("who", email)]} for value in [good] * 300 + damaged],
    )
    json_id = world.source.register(
        f"{world.topic}j-value", json_object(email={"type": "string", "pattern": CANARY[:3]}), "JSON"
    )
    values = ({"email": email}, {"email": {email: CANARY}}, {email: {"email": CANARY}}, CANARY)
    world.source.produce(
        f"{world.topic}j",
        [*(frame(json_id, to_json(value)) for value in values), frame(json_id, b'{"' + CANARY.encode())],
    )
    proto_id = world.source.register(
        f"{world.topic}p-value", 'syntax = "proto3"; message U { string email = 1; }', "PROTOBUF"
    )
    bodies = (
        b"\0\n\x09" + CANARY.encode(),
        b"\0\n\x7f" + CANARY.encode(),
        b"\0\n\x0a\xff" + CANARY.encode(),
        b"\x7e" + CANARY.encode(),
    )
    world.source.produce(f"{world.topic}p", [frame(proto_id, body) for body in bodies])
    world.source.produce(f"{world.topic}t", [to_json({"email": email, email: CANARY}), CANARY.encode()])


def test_no_value_or_secret_is_ever_shown(double_world, each_engine, capfd):
    world, shown = double_world, []
    plant(world)
    (world.folder / "out").mkdir()
    world.environment |= {
        "KCLONE_SECRET": f"{CANARY}-is-the-secret",
        "PYTHONPATH": str(world.folder),
        "PYTHONDEVMODE": "1",
    }
    login = f"basic.auth.user.info=me:{CANARY}\nsasl.username=me\nsasl.password={CANARY}\ndebug=all\nlog_level=7\n"
    (world.folder / "client.properties").write_text(login)
    (world.folder / "boom-1.dist-info").mkdir()
    (world.folder / "boom-1.dist-info/METADATA").write_text("Name: boom\nVersion: 1\n")
    (world.folder / "boom-1.dist-info/entry_points.txt").write_text("[kclone.maskers]\nboom = boom:BOOM\n")
    (world.folder / "boom.py").write_text(PLUGIN.format("ValueError", True))
    codes = set()

    def flags(*more):
        name = world.folder / "out" / str(len(shown))
        outputs = (
            "--report",
            f"{name}.json",
            "--report",
            f"{name}.html",
            "--metrics",
            f"{name}.prom",
            "--format",
            "text",
        )
        return (
            "--source-config",
            world.folder / "client.properties",
            "--prefix",
            f"{len(shown)}.",
            "--preview",
            "5",
            *outputs,
            *more,
        )

    def note(result):
        codes.add(result.code)
        shown.append(result.out + result.err + "".join(file.read_text() for file in world.state_files))

    closed = f"127.0.0.1:{free_port()}"
    for rules, more in [
        (FITS, ("--verify",)),
        (FITS, ("--workers", "2", "--exactly-once")),
        (FITS, ("--max-rejects", "0")),
        ("email hash", ()),
        ("email hash", ("--unlisted", "fail")),
        (FITS, ("--unlisted", "mask", "--verify")),
        ("emial hash; extra.x.y hash; code permute; payload.@json.a hash; @header.wh hash", ()),
        ("code shift days=1; extra.@key hash; extra.* scrub; @key.id hash", ("--allow-unused-rules",)),
        ("email hash", ("--subset", "50%", "--subset-by", "*:extra")),
        ("email hash", ("--source-registry", f"http://me:{CANARY}@{closed}")),
        ("email hash", ("--source-registry", f"http://me:1/{CANARY}@{closed}")),
        ("email hash", ("--source", f"me:{CANARY}@{closed}")),
        ("email hash", ("-X", f"source.security.protocol={CANARY}")),
        ("email hash", ("-X", f"sasl.password={CANARY}")),
        ("email hash", ("--rules", world.folder / "client.properties")),
        ("email hash", ("--job", world.folder / "client.properties")),
    ]:
        note(world.run(rules, *flags(*more)))
        shutil.rmtree(world.folder / "state", ignore_errors=True)  # or one run's leak would block all the others
    note(world.scan())
    note(world.command("verify", world.folder / "out/0.json", *world.flags(FITS, *flags())))
    note(finished(world.start("email boom", *flags())))
    shutil.rmtree(world.folder / "state", ignore_errors=True)
    process = world.start("email hash", *flags("--max-rate", "100", "--topic", f"{world.topic}a"))
    world.await_progress(process)
    process.send_signal(signal.SIGTERM)
    note(finished(process))
    (world.folder / "boom.py").write_text(PLUGIN.format("RuntimeError", False))
    note(finished(world.start("email boom", *flags())))

    assert codes == {0, 1, 2, 3, 4, 143}
    shown += [*capfd.readouterr(), *(file.read_text() for file in (world.folder / "out").iterdir())]
    forms = (CANARY, CANARY.encode().hex(), base64.b64encode(CANARY.encode()).decode(), "Traceback")
    assert [text[:2000] for text in shown if any(form in text for form in forms)] == []
    assert all(json.loads(file.read_text())["salt"] is None for file in world.state_files)
