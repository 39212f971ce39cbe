"""Real brokers with TLS, SASL and ACLs, and registries behind credentials."""

import base64
import contextlib
import re
from pathlib import Path

import pytest
from confluent_kafka import Consumer, TopicPartition, admin

from tests.support.gateway import TOKEN, gateway
from tests.support.world import Side, eventually, replacing
from tests.testbed.certificates import STORE_PASSWORD, write_certificates
from tests.testbed.servers import Broker, free_port, running

PASSWORD = 'scram-canary "pass"'
MODULES = "org.apache.kafka.common.security"
JAVA_SOURCE = f"""\
bootstrap.servers=ADDRESS
security.protocol=SASL_SSL
sasl.mechanism=SCRAM-SHA-512
sasl.jaas.config={MODULES}.scram.ScramLoginModule required \\
    username="reader" \\
    password="${{SOURCE_PASSWORD}}";
ssl.truststore.type=PKCS12
ssl.truststore.location=ca.p12
ssl.truststore.password={STORE_PASSWORD}
max.poll.records=500
key.deserializer=org.apache.kafka.common.serialization.StringDeserializer
"""
JAVA_TARGET = f"""\
bootstrap.servers=ADDRESS
security.protocol=SSL
ssl.truststore.type=PEM
ssl.truststore.location=ca.pem
ssl.keystore.location=client.p12
ssl.keystore.password={STORE_PASSWORD}
ssl.key.password={STORE_PASSWORD}
acks=all
"""


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return write_certificates(tmp_path_factory.mktemp("certificates"))


def secured(folder, certificates, protocol, settings):
    """The plaintext listener stays, for the tests' own use as a super user."""
    address = f"127.0.0.1:{free_port()}"
    broker = Broker(
        folder,
        {
            "listeners": lambda plain: f"{plain},{protocol}://{address}",
            "listener.security.protocol.map": lambda plain: f"{plain},{protocol}:{protocol}",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            **{f"ssl.{store}.type": "PEM" for store in ("keystore", "truststore")},
            "ssl.keystore.location": certificates / "server.pem",
            "ssl.truststore.location": certificates / "ca.pem",
            **settings,
        },
    )
    broker.secure_address = address
    return broker


@pytest.fixture(scope="module")
def brokers(java, certificates, tmp_path_factory):
    folder, listener = tmp_path_factory.mktemp("secured"), "listener.name.sasl_ssl"
    sasl = {
        "sasl.enabled.mechanisms": "SCRAM-SHA-512,PLAIN,OAUTHBEARER",
        f"{listener}.scram-sha-512.sasl.jaas.config": f"{MODULES}.scram.ScramLoginModule required;",
        f"{listener}.plain.sasl.jaas.config": f'{MODULES}.plain.PlainLoginModule required user_reader="plain-canary";',
        f"{listener}.oauthbearer.sasl.jaas.config": f"{MODULES}.oauthbearer.OAuthBearerLoginModule required;",
    }
    source = secured(folder / "source", certificates, "SASL_SSL", sasl)
    with running(source, secured(folder / "target", certificates, "SSL", {"ssl.client.auth": "required"})) as both:
        scram = admin.ScramCredentialInfo(admin.ScramMechanism.SCRAM_SHA_512, 4096)
        side = Side(source.address, "")
        side.admin.alter_user_scram_credentials(
            [admin.UserScramCredentialUpsertion("reader", scram, PASSWORD.encode())]
        )["reader"].result()
        yield both


def documented_acls(heading):
    """The rows of the permissions table in the docs whose first cell is this."""
    text = (Path(__file__).parents[2] / "docs/connecting.md").read_text()
    rows = re.findall(rf"^\| {re.escape(heading)} \| (\w+)[^|]*\| ([^|]+) \|", text, re.MULTILINE)
    assert rows
    return [(kind, operation) for kind, operations in rows for operation in operations.split(", ")]


def grant(side, user, topic, acls, group="kclone-"):
    def enum(kind, name):
        return kind[re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).upper()]

    prefixed, allow = admin.ResourcePatternType.PREFIXED, admin.AclPermissionType.ALLOW
    bindings = [
        admin.AclBinding(
            *(enum(admin.ResourceType, kind), topic if kind == "Topic" else group, prefixed, f"User:{user}", "*"),
            *(enum(admin.AclOperation, operation), allow),
        )
        for kind, operation in acls
    ]
    for future in side.admin.create_acls(bindings).values():
        future.result()
    everything = admin.AclBindingFilter(1, None, 1, None, None, 1, 1)  # 1 is each enumeration's ANY
    eventually(lambda: set(bindings) <= set(side.admin.describe_acls(everything).result()))


@pytest.fixture
def secure(world, brokers, certificates):
    world.source, world.target = (
        Side(brokers[0].address, world.source.registry),
        Side(brokers[1].address, world.target.registry),
    )
    world.environment["SOURCE_PASSWORD"] = PASSWORD
    world.users()

    def run(*flags, source=JAVA_SOURCE, target=JAVA_TARGET):
        for side, text, broker in zip(("source", "target"), (source, target), brokers, strict=True):
            file = certificates / f"{side}.properties"
            file.write_text(text.replace("ADDRESS", broker.secure_address))
            flags += (f"--{side}", "", f"--{side}-config", file)
        result = world.run("email hash", "--topic", world.topic, *flags)
        assert "canary" not in result.out + result.err
        return result

    return run


@pytest.fixture
def permitted(secure, world):
    grant(world.source, "reader", world.topic, documented_acls("Source"))
    grant(world.target, "CN=client", world.topic, documented_acls("Target"))
    return secure


def test_scram_to_mutual_tls_with_the_documented_permissions(permitted, world):
    result = permitted()
    assert (result.code, result.codes, len(world.target.avro(world.topic))) == (0, [], 3)
    assert result.finding("settings-ignored")["message"].endswith("max.poll.records, key.deserializer")

    replace = ("--if-exists", "replace", "--confirm-target", world.target.cluster_id)
    assert "lacks an ACL on that group" in permitted(*replace).err
    grant(world.target, "CN=client", world.topic, documented_acls("Target, for `replace`"))
    assert permitted(*replace).code == 0
    assert "lacks an ACL on that transactional id" in permitted(*replace, "--exactly-once").err
    grant(world.target, "CN=client", world.topic, documented_acls("Target, for transactions"))
    assert permitted(*replace, "--exactly-once", "--workers", "2").code == 0
    assert len(world.target.avro(world.topic)) == 3


def test_incremental_runs_and_groups_with_the_documented_permissions(permitted, world):
    grant(world.target, "CN=client", world.topic, documented_acls("Target, for `--incremental`"))
    assert [permitted("--incremental").topic["copied"] for _ in range(2)] == [3, 0]

    group, place = f"{world.topic}.app", TopicPartition(world.topic, 0)
    world.source.commit(group, world.topic, [2])
    grant(world.source, "reader", world.topic, documented_acls("Source, for `--groups`"), group)
    grant(world.target, "CN=client", world.topic, documented_acls("Target, for `--groups`"), group)
    result = permitted("--groups", group, "--if-exists", "append")
    assert result.code == 0, result.why
    with contextlib.closing(Consumer(world.target.settings | {"group.id": group})) as consumer:
        assert consumer.committed([place], 30)[0].offset == 5


def test_librdkafka_style_with_plain_and_inline_pem(permitted, certificates):
    source = "bootstrap.servers=ADDRESS\nsecurity.protocol=sasl_ssl\nsasl.mechanisms=plain\nssl.ca.location=ca.pem\n"
    inline = (certificates / "client.pem").read_text().strip().replace("\n", " \\\n")
    key, certificate = inline.split("-----BEGIN CERT")
    target = "bootstrap.servers=ADDRESS\nsecurity.protocol=SSL\nssl.ca.location=ca.pem\n"
    target += f"ssl.keystore.key={key}\nssl.keystore.certificate.chain=-----BEGIN CERT{certificate}"
    login = ("-X", "source.sasl.username=reader", "-X", "source.sasl.password=plain-canary")
    assert permitted(*login, source=source, target=target).code == 0


def test_oauthbearer(permitted):
    with gateway("") as server:
        source = re.sub(r"sasl.mechanism.*;", "", JAVA_SOURCE, flags=re.DOTALL) + (
            f"sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url={server}/token\n"
            f"sasl.login.callback.handler.class={MODULES}.oauthbearer.OAuthBearerLoginCallbackHandler\n"
            f"sasl.jaas.config={MODULES}.oauthbearer.OAuthBearerLoginModule required clientId='nightly' "
            "clientSecret='oauth-canary-secret';"
        )
        assert "the OAuth server gave no token" in permitted(source=source.replace("canary-secret", "canary")).err
        assert permitted(source=source).code == 0


@pytest.mark.parametrize(
    ("side", "old", "new", "cause"),
    [
        ("source", "${SOURCE_PASSWORD}", "wrong-canary", "refused the user name or password"),
        ("source", "SHA-512", "SHA-256", "does not offer this SASL mechanism"),
        ("source", "ca.p12", "stranger.p12", "its certificate is not trusted"),
        ("source", "SASL_SSL", "SASL_PLAINTEXT", "TLS"),
        ("target", "protocol=SSL", "protocol=PLAINTEXT", "TLS"),
        ("target", "ssl.keystore.location=client.p12", "", "wants a client certificate"),
    ],
)
def test_each_failure_names_its_cause(permitted, side, old, new, cause):
    result = permitted(**{side: {"source": JAVA_SOURCE, "target": JAVA_TARGET}[side].replace(old, new)})
    assert result.code == 1
    assert result.err.startswith(f"kclone: the {side} cluster at ")
    assert cause in result.err


def test_each_missing_acl_is_named(secure, world):
    assert "may describe it" in secure().finding("topic-missing")["hint"]
    grant(world.source, "reader", world.topic, [("Topic", "Describe")])
    assert f"did not let kclone read {world.topic}: the user lacks an ACL on that topic" in secure().err
    grant(world.source, "reader", world.topic, [("Topic", "Read")])
    result = secure()
    assert result.codes == ["error target-not-creatable", "warning source-settings-hidden"]
    assert "lacks an ACL" in result.finding("target-not-creatable")["message"]
    grant(world.target, "CN=client", world.topic, [("Topic", "Create"), ("Topic", "Describe")])
    grant(world.target, "CN=client", "other", [("Topic", "Write")])
    assert f"did not take records for {world.topic}: the user lacks an ACL on that topic" in secure().err


def test_replace_does_not_empty_a_topic_that_it_may_not_fill(secure, world):
    grant(world.source, "reader", world.topic, documented_acls("Source"))
    world.target.produce(world.topic, [b"last night"])
    allowed = ("Describe", "DescribeConfigs", "AlterConfigs", "Delete")
    grant(world.target, "CN=client", world.topic, [("Topic", operation) for operation in allowed])
    assert secure(*replacing(world)).codes == ["error target-not-writable"]


BASIC = "Basic " + base64.b64encode(b"key:basic-canary").decode()
OAUTH = "bearer.auth.issuer.endpoint.url=URL/token\nbearer.auth.client.id=nightly\nbearer.auth.client.secret="
CLIENT_STORE = (
    f"schema.registry.ssl.keystore.location=client.p12\nschema.registry.ssl.keystore.password={STORE_PASSWORD}"
)
TRUST = "schema.registry.ssl.truststore.location=ca.pem\n"


@pytest.mark.parametrize(
    ("authorization", "right", "wrong", "cause"),
    [
        (BASIC, "basic.auth.credentials.source=USER_INFO\nbasic.auth.user.info=key:basic-canary", "", "HTTP 401"),
        ("Bearer static-canary", "bearer.auth.token=static-canary", "bearer.auth.token=old-canary", "HTTP 401"),
        (f"Bearer {TOKEN}", OAUTH + "oauth-canary-secret", OAUTH + "old-canary", "OAuth server gave no token"),
        (None, CLIENT_STORE, "", "client certificate"),
    ],
    ids=["basic", "bearer", "oauth", "client certificate"],
)
def test_registry_credentials(double_world, certificates, authorization, right, wrong, cause):
    world = double_world
    world.users()
    with gateway(world.source.registry, authorization, certificates) as url:

        def run(text):
            (certificates / "client.properties").write_text(f"schema.registry.url=URL\n{text}".replace("URL", url))
            result = world.run(
                "email hash", "--source-registry", "", "--source-config", certificates / "client.properties"
            )
            assert "canary" not in result.out + result.err
            return result

        assert "not trusted" in run(right).err
        assert cause in run(TRUST + wrong).err
        assert run(TRUST + right).code == 0
