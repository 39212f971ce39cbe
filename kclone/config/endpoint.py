"""How to reach one side: a job's flags and properties -> settings for librdkafka and for the registry's client."""

import dataclasses
import fnmatch
import re

from kclone.config.job import Job
from kclone.config.properties import Property, read_properties
from kclone.config.registry import take_registry
from kclone.config.sasl import take_sasl
from kclone.config.tls import take_stores
from kclone.errors import UsageError, did_you_mean
from kclone.io.kafka.settings import check_setting
from kclone.io.servers import Endpoint

_ALL_REPLICAS = (("all", "-1"), "a record would count as copied before the target had it safe")
# Key -> the values that keep kclone's promises, and what any other would do.
_PROMISED = {
    "enable.auto.commit": (("false",), "kclone never commits offsets on the source"),
    "auto.commit.enable": (("false",), "kclone never commits offsets on the source"),
    "isolation.level": (("read_committed",), "aborted records would be copied"),
    "enable.idempotence": (("true",), "a retry could repeat or reorder records"),
    "acks": _ALL_REPLICAS,
    "request.required.acks": _ALL_REPLICAS,
    "transactional.id": (("",), "kclone names its own transactions, with --exactly-once"),
}
# Settings that only Java has, or that kclone decides.
_IGNORED = (
    *("*.serializer", "*.deserializer", "*.class", "*.classes", "*.subject.name.strategy", "*.reader"),
    *("auto.register.schemas", "use.latest.version", "buffer.memory", "max.request.size", "max.block.ms", "metric*"),
    *("max.poll.records", "default.api.timeout.ms", "*.buffer.bytes", "metadata.max.idle.ms"),
    *("ssl.protocol", "ssl.enabled.protocols", "ssl.provider", "ssl.cipher.suites", "ssl.*manager.algorithm"),
    *("sasl.login.*", "socket.connection.setup.timeout.max.ms", "exclude.internal.topics", "config.providers*"),
    *("partition.assignment.strategy", "partitioner*", "auto.offset.reset", "allow.auto.create.topics", "retries"),
    *("max.in.flight*", "batch.size", "message.max.bytes", "enable.partition.eof", "transaction.timeout.ms"),
    *("check.crcs", "debug", "log_level", "application.id", "confluent.*"),
    *("normalize.schemas", "rule.*", "latest.*", "use.latest.*", "use.schema.*", "id.compatibility.strict", "avro.*"),
    *("json.*", "*.protobuf.*", "derive.type", "skip.known.types", "schema.format", "schema.reflection", "specific.*"),
    *("max.schemas.per.subject", "context.name.strategy", "http.*.timeout.ms", "max.retries", "retries.*"),
    *("sasl.oauthbearer.*.claim.name", "sasl.oauthbearer.jwks.*", "sasl.oauthbearer.expected.*", "share.*"),
    *("sasl.oauthbearer.clock.*", "sasl.oauthbearer.header.*", "sasl.oauthbearer.assertion.claim.*", "internal.*"),
    *("sasl.kerberos.ticket.*", "security.providers", "enable.metrics.push", "compression.*.level", "group.remote.*"),
    *(
        "sasl.oauthbearer.allow.*",
        "transaction.two.phase.*",
        "bootstrap.controllers",
        "bootstrap.resolve.*",
        "metadata.cluster.check.*",
    ),
)
_COMMON = (
    *("bootstrap.servers", "security.protocol", "sasl.mechanism", "sasl.jaas.config", "sasl.username", "sasl.password"),
    *("ssl.ca.location", "ssl.truststore.location", "ssl.truststore.password", "ssl.keystore.location"),
    *("ssl.keystore.password", "ssl.key.password", "schema.registry.url", "basic.auth.user.info", "bearer.auth.token"),
)
_INHERITED = (  # a registry may use these too
    *("sasl.username", "sasl.password"),
    *(f"sasl.oauthbearer.{name}" for name in ("token.endpoint.url", "client.id", "client.secret", "scope")),
)
_RENAMED = {"fetch.max.wait.ms": "fetch.wait.max.ms"}  # from Java's name to librdkafka's


def endpoint_of(job: Job, side: str) -> Endpoint:
    properties = read_properties(side, getattr(job, f"{side}_config"), job.setting)
    in_file = properties.take("bootstrap.servers", "metadata.broker.list")
    address = getattr(job, side) or in_file
    if not address:
        raise UsageError(f"the {side} cluster is not given", f"Give --{side} HOST:PORT, or --{side}-config.")
    if "#" in address or re.search(r"[^,\s]\s+[^,\s]", address):
        hint = "In a properties file, a comment needs a line of its own; after a value it is part of that value."
        raise UsageError(f"the {side}'s bootstrap servers have a comment or other text after an address", hint)
    if "@" in address:
        raise UsageError(f"--{side} takes only HOST:PORT", f"Put the user and password in --{side}-config.")
    for key, (allowed, why) in _PROMISED.items():
        if (given := properties.pop(key, None)) and given.value.lower() not in allowed:
            raise given.refused(f"cannot be set so: {why}", "Remove that setting.")
    for java, ours in _RENAMED.items():
        if given := properties.pop(java, None):
            properties.setdefault(ours, dataclasses.replace(given, key=ours))
    sasl, unused_options = take_sasl(properties, address)
    kafka = {"bootstrap.servers": address, **sasl, **take_stores(properties)}
    kafka |= {key: properties.take(key) for key in _INHERITED if key in properties}
    registry, unused = take_registry(properties, getattr(job, f"{side}_registry"), kafka)
    ignored = [key for key in properties if any(fnmatch.fnmatchcase(key, pattern) for pattern in _IGNORED)]
    kafka |= {key: _checked(given) for key, given in properties.items() if key not in ignored}
    if "sasl.mechanism" in kafka and "security.protocol" not in kafka:
        raise UsageError(f"the {side}'s SASL settings have no security.protocol", "Add security.protocol=SASL_SSL.")
    return Endpoint(kafka, None if job.raw else registry, (*ignored, *unused_options, *unused))


def _checked(given: Property) -> str:
    value = given.value
    if given.key == "ssl.endpoint.identification.algorithm":
        value = value or "none"  # Java's way to turn it off
    elif given.key == "ssl.ca.location" and value != "probe":
        value = str(given.path)
    verdict = check_setting(given.key, value)
    if verdict == "unknown":
        hint = did_you_mean(given.key, _COMMON, "Remove it.")
        raise given.refused("is not a setting that kclone or librdkafka knows", hint)
    if verdict == "invalid":
        raise given.refused("has a value that librdkafka does not take", "See librdkafka's CONFIGURATION.md.")
    return value
