"""Java's SASL settings -> librdkafka's."""

import os
import re
from typing import Any

from kclone.config.properties import Properties, Property
from kclone.errors import UsageError, require_extra
from kclone.io.kafka.settings import MskTokens

_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "GSSAPI", "AWS_MSK_IAM")
_OPTION = re.compile(r"""\s+([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)'|([^\s;"']+))""")
_JAAS = re.compile(rf"([\w.$]+)\s+(?i:required|requisite|sufficient|optional)((?:{_OPTION.pattern})*+)\s*;?")
_OPTION_KEYS = {
    "username": "sasl.username",
    "password": "sasl.password",
    "clientId": "sasl.oauthbearer.client.id",
    "clientSecret": "sasl.oauthbearer.client.secret",
    "scope": "sasl.oauthbearer.scope",
    # Strimzi's
    "oauth.token.endpoint.uri": "sasl.oauthbearer.token.endpoint.url",
    "oauth.client.id": "sasl.oauthbearer.client.id",
    "oauth.client.secret": "sasl.oauthbearer.client.secret",
    "oauth.scope": "sasl.oauthbearer.scope",
}
_EXTENSION = re.compile(r"(?:extension_|oauth\.sasl\.extension\.)(.+)")
_MSK_OPTIONS = ("awsRoleArn", "awsProfileName", "awsRoleExternalId", "awsStsRegion")
_OTHER_CREDENTIALS = re.compile(
    r"oauth\.(access\.token|refresh\.token|password\.grant|client\.assertion).*|awsRole(Access|Secret|SessionToken).*"
)


def take_sasl(properties: Properties, address: str) -> tuple[dict[str, Any], list[str]]:
    """Also gives the JAAS options that have no effect. librdkafka's own settings stay in `properties`, and win."""
    chosen = properties.get("sasl.mechanism") or properties.get("sasl.mechanisms")
    mechanism = properties.take("sasl.mechanism", "sasl.mechanisms").upper()
    if chosen and mechanism not in _MECHANISMS:
        raise chosen.refused(f"must be one of {', '.join(_MECHANISMS)}")
    handler = properties.take("sasl.client.callback.handler.class", "sasl.login.callback.handler.class")
    jaas = properties.pop("sasl.jaas.config", None)
    options = _jaas_options(jaas) if jaas else {}
    if jaas and (other := next(filter(_OTHER_CREDENTIALS.fullmatch, options), None)):
        raise jaas.refused(
            f"has {other}, which kclone cannot sign in with", "Use a client id and secret, or an AWS profile."
        )
    settings: dict[str, Any]
    if mechanism == "AWS_MSK_IAM" or handler.startswith("software.amazon.msk."):
        tokens = _msk_tokens(address, [options.pop(name, None) for name in _MSK_OPTIONS])
        mechanism, settings = "OAUTHBEARER", {"oauth_cb": tokens}
    else:
        settings = _login_settings(properties, options)
    return settings | ({"sasl.mechanism": mechanism} if mechanism else {}), [
        f"{name} in sasl.jaas.config" for name in options
    ]


def _login_settings(properties: Properties, options: dict[str, str]) -> dict[str, str]:
    """Removes the options that it uses."""
    settings = {key: options.pop(option) for option, key in _OPTION_KEYS.items() if option in options}
    for name in ("client.id", "client.secret"):
        if value := properties.take(f"sasl.oauthbearer.client.credentials.{name}"):
            settings[f"sasl.oauthbearer.{name}"] = value
    if extensions := [
        f"{found[1]}={options.pop(name)}" for name in list(options) if (found := _EXTENSION.fullmatch(name))
    ]:
        settings["sasl.oauthbearer.extensions"] = ",".join(extensions)
    if options.get("oauth.ssl.truststore.type", "").upper() == "PEM" and "oauth.ssl.truststore.location" in options:
        settings["https.ca.location"], _ = (
            options.pop(f"oauth.ssl.truststore.{name}") for name in ("location", "type")
        )
    if "sasl.oauthbearer.token.endpoint.url" in {*properties, *settings}:
        settings["sasl.oauthbearer.method"] = "oidc"
    return settings


def _jaas_options(jaas: Property) -> dict[str, str]:
    """Variables are expanded last, so a password may hold quotes. One variable may also hold the whole text."""
    is_whole = bool(re.fullmatch(r"\$\{[^}]*\}", jaas.written))
    match = _JAAS.fullmatch(jaas.value if is_whole else jaas.written)
    if not match:
        raise jaas.refused("is not a login module", 'Write it as MODULE required username="…" password="…";')
    written = {name: re.sub(r"\\(.)", r"\1", "".join(forms)) for name, *forms in _OPTION.findall(match[2])}
    return written if is_whole else {name: jaas.expanded(value) for name, value in written.items()}


def _msk_tokens(address: str, options: list[str | None]) -> MskTokens:
    require_extra("Amazon MSK IAM", "aws_msk_iam_sasl_signer", "aws-msk-iam-sasl-signer-python>=1.0.2,<2")
    in_host = re.search(r"\.([a-z0-9-]+)\.amazonaws\.com", address)
    region = in_host[1] if in_host else os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    if not region:
        raise UsageError("the brokers' names do not tell their AWS region", "Set AWS_REGION.")
    return MskTokens(region, *options)
