"""Properties and job files, as people save and type them."""

import base64
import dataclasses
import datetime

import pytest

from kclone import Job, UsageError
from kclone.config.endpoint import endpoint_of
from kclone.config.scope import parse_scope
from kclone.model.ranges import Scope

SAVED = {
    "clean": lambda text: text,
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "spaces": lambda text: "".join(f" \t{line.replace('=', ' = ', 1)}  \n\n" for line in text.splitlines()),
    "letter case": lambda text: (
        text.replace("SASL_SSL", "sasl_ssl").replace("PLAIN", "Plain").replace("replace", "Replace")
    ),
}
CLOUD = """\
# Required connection configs
bootstrap.servers=broker.example:9092
security.protocol=SASL_SSL
sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username='KEY' password='a+b/c=';
sasl.mechanism=PLAIN
client.dns.lookup=use_all_dns_ips
session.timeout.ms=45000
acks=all
schema.registry.url=https://registry.example
basic.auth.credentials.source=USER_INFO
basic.auth.user.info=${REGISTRY_KEY}:${file:registry.secret}
"""
JOB = """\
source="prod:9092"
topic=["orders", "customers"]
rules="rules.txt"
if-exists="replace"
since="7d"
exactly_once=true
max-rate=5000
report="out/run.json"
[topics.customers]
[topics."orders"]
since=2026-01-31
partitions=[0, 2]
"""


def endpoint(tmp_path, text, **more):
    (tmp_path / "client.properties").write_bytes(text.encode())
    return endpoint_of(Job(topic="t", source_config=tmp_path / "client.properties", **more), "source")


def job(tmp_path, text, **overrides):
    (tmp_path / "job.toml").write_bytes(text.encode())
    return Job.from_file(tmp_path / "job.toml", **overrides)


@pytest.mark.parametrize("saved", SAVED)
def test_confluent_clouds_download(tmp_path, monkeypatch, saved):
    monkeypatch.setenv("REGISTRY_KEY", "RKEY")
    (tmp_path / "registry.secret").write_text("rsecret\n")
    found = endpoint(tmp_path, SAVED[saved](CLOUD))
    assert found.kafka.pop("security.protocol").upper() == "SASL_SSL"
    assert found.kafka == {
        "bootstrap.servers": "broker.example:9092",
        "sasl.mechanism": "PLAIN",
        "sasl.username": "KEY",
        "sasl.password": "a+b/c=",
        "client.dns.lookup": "use_all_dns_ips",
        "session.timeout.ms": "45000",
    }
    assert (found.registry.url, found.registry.user_info) == ("https://registry.example", "RKEY:rsecret")


def test_flags_beat_the_properties_file(tmp_path):
    found = endpoint(tmp_path, "bootstrap.servers=a:1\nlinger.ms=1", source="b:2", setting=["source.linger.ms=2"])
    assert found.kafka == {"bootstrap.servers": "b:2", "linger.ms": "2"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("enable.auto.commit=TRUE", "never commits"),
        ("acks=0", "before the target had it"),
        ("isolation.level=read_uncommitted", "aborted records"),
        ("ssl.truststore.location=trust.jks", "keytool -importkeystore"),
        ("ssl.keystore.location=client.properties", "does not open as PKCS#12"),
        ("ssl.ca.location=nowhere.pem", "cannot read"),
        ("sasl.password=${NOT_SET_ANYWHERE}", ":2: the variable NOT_SET_ANYWHERE is not set"),
        ("sasl.password={{ CLUSTER_API_SECRET }}", "placeholder"),
        ("sasl.pasword=canary", "did you mean sasl.password?"),
        ("security.protocol=canary", ":2: security.protocol has a value"),
        ("sasl.mechanism=canary", "must be one of PLAIN"),
        ("sasl.mechanism=PLAIN", "no security.protocol"),
        ('sasl.jaas.config=Module required password="canary', "is not a login module"),
        ('sasl.jaas.config=Module required \\ \n  password="canary";', ":3: expected a setting"),
        ("canary-on-a-line-of-its-own", ":2: expected a setting"),
        ("sasl.password=canary\\user", "backslash"),
    ],
)
def test_bad_properties(tmp_path, line, message):
    (tmp_path / "trust.jks").write_bytes(b"\xfe\xed\xfe\xed\0\0\0\2")
    with pytest.raises(UsageError) as caught:
        endpoint(tmp_path, f"bootstrap.servers=a:1\n{line}")
    assert message in str(caught.value)
    assert "canary" not in str(caught.value).replace(str(tmp_path), "")


def test_msk_iam_signs_a_token_for_the_brokers_region(tmp_path, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "made-up")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    text = "bootstrap.servers=b-1.a.c3.kafka.eu-west-1.amazonaws.com:9098\nsecurity.protocol=SASL_SSL\n"
    text += "sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;"
    found = endpoint(tmp_path, text).kafka
    token, expiry = found["oauth_cb"]("")
    assert found["sasl.mechanism"] == "OAUTHBEARER"
    assert base64.urlsafe_b64decode(token + "===").startswith(b"https://kafka.eu-west-1.amazonaws.com/")
    assert 0 < expiry - datetime.datetime.now().timestamp() <= 900


@pytest.mark.parametrize("saved", SAVED)
def test_a_job_file(tmp_path, saved):
    found = job(tmp_path, SAVED[saved](JOB), max_rate=10)
    wanted = Job(source="prod:9092", topic="orders,customers", if_exists="replace", since="7d", exactly_once=True)
    paths = {"rules": tmp_path / "rules.txt", "report": tmp_path / "out/run.json"}
    assert found == dataclasses.replace(wanted, max_rate=10, topics=found.topics, **paths)
    assert found.scopes(0)["customers"] == Scope()
    assert found.scopes(0)["orders"] == Scope(since=1769817600_000, partitions=(range(1), range(2, 3)))
    assert found.scopes(700_000)["*"].since == 95_200_000


def test_every_mistake_in_a_job_file_is_reported_at_once(tmp_path):
    text = 'soruce="a"\nstrict="yes"\nsample="many"\ntarget="${NOT_SET_ANYWHERE}"\nsecret="canary"\n'
    with pytest.raises(UsageError) as caught:
        job(tmp_path, text + '[topics.a]\nsinse="7d"\nprefix="x"\n[topics.b.c]\nlast=1')
    wanted = ["did you mean source?", "true or false", "whole number", "is not set", "did you mean secret-file?"]
    wanted += ["did you mean since?", "move it above", "quote a name that has dots"]
    for line, words in zip(str(caught.value).splitlines(), wanted, strict=True):
        assert words in line
    assert "canary" not in str(caught.value)


@pytest.mark.parametrize("text", ["since = 7d", "since = “7d”", "strict = True", "a = " + "[" * 100_000], ids=range(4))
def test_a_job_file_that_is_not_toml(tmp_path, text):
    with pytest.raises(UsageError, match=r"line 1|nested too deeply"):
        job(tmp_path, text)


NOW = datetime.datetime(2026, 2, 7, tzinfo=datetime.UTC).timestamp()


@pytest.mark.parametrize(
    "written",
    [
        *("7d", "7D", " 7 days ", "168h", "1w", "10080m", "7 days ago", "2026-01-31", "2026/1/31", "2026-01-31 00:00"),
        *("2026-01-31t00:00:00z", "2026-01-31T01:00:00+01:00", "2026-01-30 19:00:00 -0500", "2026-01-31 00:00 UTC"),
    ],
)
def test_spellings_of_one_time(written):
    assert parse_scope({"since": written}, NOW).since == (NOW - 7 * 86_400) * 1000


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"since": "01/02/2026"}, "day or the month"),
        ({"since": "1M"}, "minutes or months"),
        ({"since": "1 month"}, "is not a time"),
        ({"since": "7"}, "is not a time"),
        ({"since": "2026-02-30"}, "is not a time"),
        ({"since": "1d", "until": "2d"}, "not before"),
        ({"offsets": "9:5"}, "is not a range"),
        ({"partitions": "a"}, "0,2,4-7"),
        ({"subset": "0.05"}, "percent sign"),
        ({"subset": "101%"}, "is not a share"),
    ],
)
def test_bad_scopes(given, message):
    with pytest.raises(UsageError, match=message):
        Job(topic="t", **given)
