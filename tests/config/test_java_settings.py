"""The properties files of Java applications: each setting is honoured, noted as ignored, or refused with a reason."""

import base64
import subprocess
import urllib.parse
from pathlib import Path

import pytest

from kclone import UsageError
from tests.config.test_files import endpoint
from tests.support.gateway import TOKEN, gateway
from tests.testbed import jars
from tests.testbed.servers import free_port

START = "bootstrap.servers=b-1.kafka.eu-west-1.amazonaws.com:9098\nsecurity.protocol=SASL_SSL\n"
OAUTH = START + "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config=org.example.OAuthBearerLoginModule required "


def test_the_java_clients_own_defaults(java, tmp_path):
    command = ["java", "-cp", jars.kafka_classpath(), Path(__file__).with_name("ClientDefaults.java")]
    lines = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines())
    assert len(lines) > 90
    refused = {}
    for line in lines:
        try:
            endpoint(tmp_path, f"security.protocol=PLAINTEXT\n{line}", source="a:1")
        except UsageError as error:
            refused[line] = error.message
    assert refused.keys() == {"isolation.level=read_uncommitted", "enable.auto.commit=true"}  # each breaks a promise


def test_serializer_settings_are_noted(tmp_path):
    keys = [
        "normalize.schemas",
        "rule.executors._default_.disabled",
        "use.latest.version",
        "avro.remove.java.properties",
    ]
    assert list(endpoint(tmp_path, START + "".join(f"{key}=true\n" for key in keys)).ignored) == keys


def test_javas_name_for_the_fetch_wait(tmp_path):
    assert endpoint(tmp_path, START + "fetch.max.wait.ms=3000").kafka["fetch.wait.max.ms"] == "3000"


def test_a_comment_after_the_address(tmp_path):
    with pytest.raises(UsageError, match="a comment needs a line of its own"):
        endpoint(tmp_path, "bootstrap.servers=host:9092  # prod")


def test_strimzis_oauth_options(tmp_path):
    options = 'oauth.token.endpoint.uri="https://sso/token" oauth.client.id=a oauth.client.secret="b" oauth.audience=c;'
    found = endpoint(tmp_path, OAUTH + options)
    names = "method", "token.endpoint.url", "client.id", "client.secret"
    assert [found.kafka[f"sasl.oauthbearer.{name}"] for name in names] == ["oidc", "https://sso/token", "a", "b"]
    assert found.ignored == ("oauth.audience in sasl.jaas.config",)


@pytest.mark.parametrize("option", ["oauth.access.token", "oauth.refresh.token", "awsRoleSecretAccessKey"])
def test_a_credential_that_cannot_be_used_is_refused(tmp_path, option):
    with pytest.raises(UsageError, match=option) as caught:
        endpoint(tmp_path, f'{OAUTH}{option}="canary";')
    assert "canary" not in str(caught.value).replace(str(tmp_path), "")


def test_msk_assumes_the_role_with_its_external_id(tmp_path, moto, monkeypatch):
    import botocore.handlers

    sent = []
    for name, value in moto.items():
        monkeypatch.setenv(name, value)
    spy = "before-send.sts", lambda request, **_: sent.append(request)
    monkeypatch.setattr(botocore.handlers, "BUILTIN_HANDLERS", [*botocore.handlers.BUILTIN_HANDLERS, spy])
    options = 'awsRoleArn="arn:aws:iam::123456789012:role/kclone" awsRoleExternalId=partner awsStsRegion=us-west-2;'
    found = endpoint(tmp_path, OAUTH.replace("=OAUTHBEARER", "=AWS_MSK_IAM") + options)
    signed = base64.urlsafe_b64decode(found.kafka["oauth_cb"]("")[0] + "===")
    assert b"X-Amz-Security-Token" in signed
    assert urllib.parse.parse_qs(sent[0].body)["ExternalId"] == ["partner"]
    assert b"/us-west-2/sts/" in sent[0].headers["Authorization"]


def with_settings(world, *settings):
    world.users()
    return world.preflight(
        "email hash", "--source-registry", "", *(w for it in settings for w in ("-X", f"source.{it}"))
    )


@pytest.mark.in_memory
def test_the_registry_inherits_the_brokers_oauth_client(world):
    with gateway(world.source.registry, f"Bearer {TOKEN}") as address:
        result = with_settings(
            world,
            f"schema.registry.url={address}",
            "bearer.auth.credentials.source=SASL_OAUTHBEARER_INHERIT",
            f"sasl.oauthbearer.token.endpoint.url={address}/token",
            "sasl.jaas.config=a.Module required clientId=nightly clientSecret=oauth-canary-secret;",
        )
    assert result.code == 0, result.why


@pytest.mark.in_memory
def test_the_next_registry_of_a_list_is_used_when_one_is_down(world):
    result = with_settings(world, f"schema.registry.url=http://127.0.0.1:{free_port()}, {world.source.registry}")
    assert result.code == 0, result.why


@pytest.mark.in_memory
def test_the_registry_is_reached_through_its_proxy(double_world):
    world = double_world  # its registry ignores the host in a request's line, so it can play the proxy
    proxy = "proxy.host=127.0.0.1", f"proxy.port={world.source.registry.rpartition(':')[2]}"
    result = with_settings(world, f"schema.registry.url=http://127.0.0.1:{free_port()}", *proxy)
    assert result.code == 0, result.why
