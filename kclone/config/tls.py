"""Java's trust and key stores -> PEM text under librdkafka's names."""

import re

from kclone.config.files import read_bytes
from kclone.config.properties import Properties, Property

_JAVA_STORES = (b"\xfe\xed\xfe\xed", b"\xce\xce\xce\xce")
_BLOCK = re.compile(r"-----BEGIN ([A-Z ]+)-----(.*?)-----END \1-----", re.DOTALL)


def take_stores(properties: Properties) -> dict[str, str]:
    """A store is known by its content: Java, too, reads PKCS#12 under its default type of JKS."""
    properties.take("ssl.truststore.type", "ssl.keystore.type")
    key_password = properties.take("ssl.key.password")
    trusted = properties.take("ssl.truststore.certificates", "ssl.ca.pem") + _take_store(properties, "truststore", "")
    own = properties.take("ssl.keystore.key", "ssl.key.pem")
    own += properties.take("ssl.keystore.certificate.chain", "ssl.certificate.pem")
    own += _take_store(properties, "keystore", key_password)
    for key in ("ssl.key.location", "ssl.certificate.location"):
        own += _take_pem(properties.pop(key)) if key in properties else ""
    if (location := properties.get("ssl.ca.location")) and location.value != "probe" and not location.path.is_dir():
        trusted += _take_pem(properties.pop("ssl.ca.location"))
    found = {
        "ssl.ca.pem": _blocks(trusted, "CERTIFICATE"),
        "ssl.certificate.pem": _blocks(own, "CERTIFICATE"),
        "ssl.key.pem": _blocks(own, "PRIVATE KEY"),
        "ssl.key.password": key_password,
    }
    return {key: value for key, value in found.items() if value}


def _take_pem(location: Property) -> str:
    text = read_bytes(location.path, f"file of {location.key}").decode("ascii", "ignore")
    if not _BLOCK.search(text):
        raise location.refused("names a file that is not PEM", "A PKCS#12 file goes in ssl.keystore.location.")
    return text


def _take_store(properties: Properties, store: str, key_password: str) -> str:
    password, location = properties.take(f"ssl.{store}.password"), properties.pop(f"ssl.{store}.location", None)
    if location is None:
        return ""
    content = read_bytes(location.path, store)
    if content.startswith(_JAVA_STORES):
        command = f"keytool -importkeystore -srckeystore {store}.jks -destkeystore {store}.p12 -deststoretype PKCS12"
        raise location.refused("names a JKS store, which only Java reads", f"Convert it with: {command}")
    if b"-----BEGIN " in content:
        return content.decode("ascii", "ignore")
    from cryptography.hazmat.primitives import serialization as pem  # slow to load, and most runs have no store
    from cryptography.hazmat.primitives.serialization import pkcs12

    try:
        key, certificate, others = pkcs12.load_key_and_certificates(content, password.encode() or None)
    except ValueError:
        raise location.refused("does not open as PKCS#12", f"Check ssl.{store}.password.") from None
    parts = [item.public_bytes(pem.Encoding.PEM) for item in (certificate, *others) if item]
    if key:
        encryption = pem.BestAvailableEncryption(key_password.encode()) if key_password else pem.NoEncryption()
        parts.append(key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, encryption))
    return b"".join(parts).decode()


def _blocks(text: str, kind: str) -> str:
    """A properties file joins a block's lines into one, and OpenSSL needs them apart."""
    return "".join(
        match[0] + "\n"
        if "\n" in match[2]
        else "\n".join([f"-----BEGIN {match[1]}-----", *match[2].split(), ""]) + f"-----END {match[1]}-----\n"
        for match in _BLOCK.finditer(text)
        if match[1].endswith(kind)
    )
