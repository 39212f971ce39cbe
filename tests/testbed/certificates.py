"""A throwaway certificate authority, and the stores that clients keep its certificates in."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    pkcs12,
)

STORE_PASSWORD = "store-canary-password"


def _issue(name, issuer=None):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    signer, issuer_name = (issuer[0], issuer[1].subject) if issuer else (key, subject)
    day = datetime.timedelta(1)
    builder = x509.CertificateBuilder(
        issuer_name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    for extension, critical in (
        (x509.BasicConstraints(issuer is None, None), True),
        (x509.KeyUsage(True, False, False, False, False, issuer is None, False, False, False), True),
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False),
        (x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False),
    ):
        builder = builder.add_extension(extension, critical)
    return key, builder.sign(signer, hashes.SHA256())


def write_certificates(folder):
    """ca, server and client, and an unrelated stranger, each as .pem and .p12."""
    folder.mkdir(parents=True, exist_ok=True)
    authority = _issue("authority")
    issued = {name: _issue(name, authority) for name in ("server", "client")}
    for name, (key, certificate) in {
        "ca": (None, authority[1]),
        "stranger": (None, _issue("other")[1]),
        **issued,
    }.items():
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()) if key else b""
        (folder / f"{name}.pem").write_bytes(private + certificate.public_bytes(Encoding.PEM))
        own, others = (certificate, None) if key else (None, [certificate])
        encryption = BestAvailableEncryption(STORE_PASSWORD.encode())
        (folder / f"{name}.p12").write_bytes(pkcs12.serialize_key_and_certificates(b"a", key, own, others, encryption))
    return folder
