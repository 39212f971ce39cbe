"""Deliberate faults in an editor, in the kernel and at the wire. Each run is a process of its own."""

import random
import shutil
from pathlib import Path

import pytest

import kclone
from tests.guard.plants import Format
from tests.support import orders
from tests.support.tampering import tampering
from tests.support.world import finished

AT = 40
# The editor, or the compiled kernel, is given this fault in a copy of the package. It affects one record.
FAULT = """
import os
def _faulty(masked):
    right, wrong = (bytes.fromhex(text) for text in os.environ["FAULT"].split())
    return masked.replace(right, wrong)
"""
IN_EDITOR = """
_right = {codec}.editor
def _editor(*arguments):
    edit = _right(*arguments)
    return lambda *payload: _faulty(edit(*payload))
{codec}.editor = _editor
"""
IN_KERNEL = """
_Right = _native.Kernel
class _Kernel:
    def __init__(self, *arguments):
        self._right = _Right(*arguments)
    def mask(self, masker, keys, values, headers):
        counts = self._right.mask(masker, keys, values, headers)
        values[:] = map(_faulty, values)
        return counts
_native.Kernel = _Kernel
"""
CODECS = {"AVRO": ("avro", "AvroCodec"), "JSON": ("json", "JsonCodec"), "PROTOBUF": ("protobuf", "ProtobufCodec")}


@pytest.mark.parametrize("kind", CODECS)
def test_a_field_left_clear_or_a_byte_changed(world, each_engine, kind):
    package = Path(shutil.copytree(Path(kclone.__file__).parent, world.folder / "faulty/kclone"))
    folder, codec = CODECS[kind]
    file, code = (
        ("kernel/masker.py", IN_KERNEL) if each_engine == "native" else (f"formats/{folder}/codec.py", IN_EDITOR)
    )
    with (package / "masking" / file).open("a") as source:
        source.write(FAULT + code.replace("{codec}", codec))
    form, draw = Format(kind, world.source, world.topic), random.Random(5)
    rows = [orders.order(100 + number, draw) for number in range(80)]
    world.source.produce(world.topic, map(form.value, rows))
    rules = form.rules.replace("fake kind=postcode", "permute")
    assert world.run(rules, "--prefix", "right.").code == 0
    # Everything but the schema's id.
    right = world.target.values(f"right.{world.topic}")[AT][5:]
    masked = orders.decode(kind, right)
    faults = {
        ("unmasked", "customer.email"): masked
        | {"customer": masked["customer"] | {"email": rows[AT]["customer"]["email"]}},
        ("unmasked", "shipping.postcode"): masked
        | {"shipping": masked["shipping"] | {"postcode": rows[AT]["shipping"]["postcode"]}},
        ("altered", "total"): masked | {"total": masked["total"] + 0.01},
        ("altered", "checksum"): masked | {"checksum": "g" + masked["checksum"][1:]},
    }
    for number, (expected, wrong) in enumerate(faults.items()):
        world.environment |= {
            "PYTHONPATH": str(package.parent),
            "FAULT": f"{right.hex()} {orders.encode(kind, wrong).hex()}",
        }
        result = finished(world.start(rules, "--prefix", f"{number}."))
        found = [(it["code"], it["path"], it["positions"][0]["offset"]) for it in result.json["findings"]]
        assert (result.code, result.json["status"], found) == (3, "halted", [(*expected, AT)]), result.err
        assert len(world.target.read(f"{number}.{world.topic}")) < AT


WIRE = {
    "nothing": (lambda records: None, 0, []),
    "lost": (lambda records: records.pop(2), 1, []),
    "doubled": (lambda records: records.insert(2, records[2]), 1, []),
    "one lost and one doubled": (lambda records: records.__setitem__(2, records[1]), 3, ["altered"]),
    "swapped": (lambda records: records.insert(1, records.pop(2)), 3, ["out-of-order"]),
}


@pytest.mark.parametrize("fault", WIRE)
def test_a_record_lost_doubled_or_swapped_at_the_wire(world, fault):
    change, code, codes = WIRE[fault]
    world.users(4)
    with tampering(world.target.address, change) as address:
        flags = "--target", address, "-X", "target.compression.type=none", "-X", "target.linger.ms=500"
        result = world.run("email hash; id keep; phone keep; @key keep", *flags)
    assert (result.code, [item["code"] for item in result.json["findings"]]) == (code, codes), result.err
    assert result.topic["read_back"] == ("" if code else "contents and order")


def test_a_target_registry_that_gives_its_readers_another_schema(double_world):
    world, double = double_world, double_world.target.double
    world.users(4)

    def forget_once_written(method, path):
        if (
            world.topic in world.target.topics
            and path.startswith("schemas/ids/")
            and world.target.offsets(world.topic)[0][1]
        ):
            return 200, {"schema": '"boolean"'}
        return None

    double.fault = forget_once_written
    report, rules = world.folder / "run.json", "email hash; id keep; phone keep; @key keep"
    world.run(rules, "--report", report)
    problems = world.command("verify", report, *world.flags(rules)).json["verification"]["problems"]
    assert "undecodable" in [item["code"] for item in problems]
