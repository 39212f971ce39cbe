"""A registry's address, credentials and certificates -> an HTTP client."""

import base64
import ssl
import tempfile
import time
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote_plus

import httpx

from kclone.errors import KcloneError, UsageError
from kclone.masking.framings.apicurio import ApicurioSettings


@dataclass(frozen=True)
class GlueSettings:
    endpoint: str = ""
    profile: str = ""
    role: str = ""
    compresses: bool = False


def is_apicurios_own(url: str) -> bool:
    return url.rstrip("/").endswith(("/apis/registry/v2", "/apis/registry/v3"))


@dataclass(frozen=True, repr=False)
class RegistryAccess:
    url: str
    user_info: str = ""
    tls: Mapping[str, str] = field(default_factory=dict)  # PEM text, under librdkafka's names
    token: str = ""
    token_url: str = ""
    client_id: str = ""
    client_secret: str = ""
    scope: str = ""
    logical_cluster: str = ""
    identity_pool: str = ""
    proxy: str = ""
    apicurio: ApicurioSettings = ApicurioSettings()
    glue: GlueSettings = GlueSettings()


def http_client(side: str, access: RegistryAccess, url: httpx.URL, timeout: float) -> httpx.Client:
    headers = {
        "Accept": "application/vnd.schemaregistry.v1+json, application/json",
        "Authorization": access.token and f"Bearer {access.token}",
        "target-sr-cluster": access.logical_cluster,
        "Confluent-Identity-Pool-Id": access.identity_pool,
    }
    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        raise UsageError(
            f"a bearer.auth setting of the {side} has characters that HTTP does not allow", "Check it for line breaks."
        )
    auth: httpx.Auth | None = None
    if access.token_url:
        auth = _ClientCredentials(side, access)
    elif access.user_info:
        auth = httpx.BasicAuth(*access.user_info.partition(":")[::2])
    elif url.userinfo:
        auth = httpx.BasicAuth(url.username, url.password)
    # Loading the trusted CAs is slow, and plain HTTP has no use for them.
    uses_tls = url.scheme == "https" or bool(access.token_url)
    return httpx.Client(
        auth=auth,
        proxy=access.proxy or None,
        timeout=timeout,
        headers={name: value for name, value in headers.items() if value},
        verify=_tls_context(side, access.tls) if uses_tls else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
    )


def _tls_context(side: str, tls: Mapping[str, str]) -> ssl.SSLContext:
    context = httpx.create_ssl_context()
    try:
        if "ssl.ca.pem" in tls:
            context.load_verify_locations(cadata=tls["ssl.ca.pem"])
        if "ssl.key.pem" in tls:
            with tempfile.NamedTemporaryFile("w") as file:  # the ssl module takes a key from a file only
                print(tls["ssl.key.pem"], tls.get("ssl.certificate.pem", ""), sep="", file=file, flush=True)
                context.load_cert_chain(file.name, password=lambda: tls.get("ssl.key.password", ""))
    except ssl.SSLError:
        hint = "Check the schema.registry.ssl settings, and the key's password."
        raise UsageError(f"the certificates or key for the {side} registry do not load", hint) from None
    return context


class _ClientCredentials(httpx.Auth):
    """OAuth's client credentials grant."""

    requires_response_body = True

    def __init__(self, side: str, access: RegistryAccess) -> None:
        self._side, self._access = side, access
        self._token, self._renew_at = "", 0.0

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        access = self._access
        if time.monotonic() >= self._renew_at:
            pair = base64.b64encode(f"{quote_plus(access.client_id)}:{quote_plus(access.client_secret)}".encode())
            response = yield httpx.Request(
                "POST",
                access.token_url,
                data={"grant_type": "client_credentials"} | ({"scope": access.scope} if access.scope else {}),
                headers={"Authorization": f"Basic {pair.decode()}"},
                extensions=request.extensions,
            )
            if response.is_server_error or response.status_code == 429:
                return  # the transport tries again
            try:
                reply = response.json()
                self._token, lifetime = reply["access_token"], float(reply.get("expires_in", 300))
            except (ValueError, KeyError, TypeError):
                what = f"the {self._side} registry's OAuth server gave no token (HTTP {response.status_code})"
                raise KcloneError(what, "Check bearer.auth.client.id, its secret and its scope.") from None
            self._renew_at = time.monotonic() + lifetime * 0.8
        request.headers["Authorization"] = f"Bearer {self._token}"
        yield request
