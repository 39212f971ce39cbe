"""How to reach one side's registry, from the settings of Confluent's, Apicurio's and Glue's serializers."""

from collections.abc import Mapping
from typing import Any, TypeVar

from kclone.config.properties import GLUE_KEYS, Properties
from kclone.config.tls import take_stores
from kclone.io.registry.access import GlueSettings, RegistryAccess
from kclone.masking.framings.apicurio import ApicurioSettings, IdKind

T = TypeVar("T")
_BEARER = {
    "token": "token",
    "issuer.endpoint.url": "token_url",
    "client.id": "client_id",
    "client.secret": "client_secret",
    "scope": "scope",
    "logical.cluster": "logical_cluster",
    "identity.pool.id": "identity_pool",
}
_FROM_SASL = {
    "token_url": "token.endpoint.url",
    "client_id": "client.id",
    "client_secret": "client.secret",
    "scope": "scope",
}
_EXTENSIONS = {"logical_cluster": "logicalCluster", "identity_pool": "identityPoolId"}
# After `apicurio.` or `apicurio.registry.`, and Confluent's name for the same.
_APICURIO = {
    "url": "url",
    "auth.service.token.endpoint": "bearer.auth.issuer.endpoint.url",
    **{f"auth.client.{name}": f"bearer.auth.client.{name}" for name in ("id", "secret")},
    "auth.client.scope": "bearer.auth.scope",
    **{f"proxy.{name}": f"proxy.{name}" for name in ("host", "port")},
}
_ID_KINDS: dict[str, IdKind] = {"globalId": "globalId", "contentId": "contentId"}
_ID_HANDLERS = {  # and the bytes of the ids that each writes
    **dict.fromkeys(("DefaultIdHandler", "Legacy8ByteIdHandler"), 8),
    **dict.fromkeys(("Legacy4ByteIdHandler", "Default4ByteIdHandler", "OptimisticFallbackIdHandler"), 4),
}
_SWITCH = {"true": True, "false": False}


def take_registry(
    properties: Properties, url: str, kafka: Mapping[str, Any]
) -> tuple[RegistryAccess | None, list[str]]:
    """Also gives the settings that have no effect."""
    own = properties.take_prefixed("schema.registry.")
    own.update(
        {
            key: properties.pop(key)
            for key in list(properties)
            if key.startswith(("basic.auth.", "bearer.auth.", "proxy."))
        }
    )
    apicurio = Properties(properties.take_prefixed("apicurio.registry.") | properties.take_prefixed("apicurio."))
    for key in list(apicurio):
        if ours := _APICURIO.get(key) or (
            key.startswith(("request.ssl.", "tls.truststore.")) and f"ssl.{key.partition('.')[2].removeprefix('ssl.')}"
        ):
            own.setdefault(ours, apicurio.pop(key))
    glue = Properties(
        {key: properties.pop(key) for key in (*GLUE_KEYS, "registry.name", "aws.profile") if key in properties}
    )
    region, name = glue.take("region"), glue.take("registry.name") or "default-registry"
    in_file = own.take("url") or (region and f"glue://{region}/{name}")
    host, port = own.take("proxy.host"), own.take("proxy.port")
    access = RegistryAccess(
        url or in_file,
        _user_info(own, apicurio, kafka),
        take_stores(own),
        **_bearer(own, kafka),
        proxy=f"http://{host}:{port}" if host and port.isdecimal() else "",
        apicurio=_apicurio_settings(apicurio),
        glue=GlueSettings(
            glue.take("endpoint"),
            glue.take("aws.profile"),
            glue.take("assumerolearn"),
            bool(_choice(glue, "compression", {"ZLIB": True, "NONE": False})),
        ),
    )
    return access if access.url else None, [given.key for left in (own, apicurio, glue) for given in left.values()]


def _choice(properties: Properties, key: str, meanings: Mapping[str, T]) -> T | None:
    if not (given := properties.pop(key, None)):
        return None
    for written, meaning in meanings.items():
        if given.value.lower() == written.lower():
            return meaning
    raise given.refused(f"must be one of {', '.join(meanings)}", "kclone runs no class of your own.")


def _user_info(own: Properties, apicurio: Properties, kafka: Mapping[str, Any]) -> str:
    written = own.take("basic.auth.user.info")
    if _choice(own, "basic.auth.credentials.source", {"URL": False, "USER_INFO": False, "SASL_INHERIT": True}):
        return f"{kafka.get('sasl.username', '')}:{kafka.get('sasl.password', '')}"
    user, password = apicurio.take("auth.username"), apicurio.take("auth.password")
    return written or (user and f"{user}:{password}")


def _bearer(own: Properties, kafka: Mapping[str, Any]) -> dict[str, Any]:
    found = {name: own.take(f"bearer.auth.{key}") for key, name in _BEARER.items()}
    sources = {"STATIC_TOKEN": False, "OAUTHBEARER": False, "SASL_OAUTHBEARER_INHERIT": True}
    if _choice(own, "bearer.auth.credentials.source", sources):
        extensions = dict(item.partition("=")[::2] for item in kafka.get("sasl.oauthbearer.extensions", "").split(","))
        inherited = {name: kafka.get(f"sasl.oauthbearer.{key}", "") for name, key in _FROM_SASL.items()}
        inherited |= {name: extensions.get(key, "") for name, key in _EXTENSIONS.items()}
        found |= {name: value for name, value in inherited.items() if not found[name]}
    return found


def _apicurio_settings(given: Properties) -> ApicurioSettings:
    width = _choice(
        given, "id-handler", {f"io.apicurio.registry.serde.{name}": size for name, size in _ID_HANDLERS.items()}
    )
    return ApicurioSettings(
        _choice(given, "use-id", _ID_KINDS),
        _choice(given, "headers.enabled", _SWITCH),
        4 if _choice(given, "as-confluent", _SWITCH) else width,
        bool(_choice(given, "avro.encoding", {"BINARY": False, "JSON": True})),
        has_type_ref=_sent_or_read(given, "type-ref", True),
        has_indexes=_sent_or_read(given, "indexes", False),
    )


def _sent_or_read(given: Properties, what: str, default: bool) -> bool:
    """The file may be a producer's or a consumer's."""
    choices = [_choice(given, f"serde.{verb}-{what}", _SWITCH) for verb in ("send", "read")]
    return next((choice for choice in choices if choice is not None), default)
