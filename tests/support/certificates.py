"""Throw-away certificates."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tenon_rpc.tls import Tls

PEM = serialization.Encoding.PEM


def issue(folder):
    """A new authority, and a certificate from it for the loopback address."""
    folder.mkdir()
    authority_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)

    def certificate(name, public_key, *extensions):
        subject, issuer = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (name, "Authority"))
        builder = x509.CertificateBuilder(
            issuer, subject, public_key, x509.random_serial_number(), now - day, now + day
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(authority_key, hashes.SHA256()).public_bytes(PEM)

    tls = Tls(folder / "cert.pem", folder / "key.pem", folder / "ca.pem")
    names = x509.SubjectAlternativeName(
        [x509.DNSName("*.tenon.test"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
    )
    tls.authority.write_bytes(certificate("Authority", authority_key.public_key(), x509.BasicConstraints(True, 0)))
    tls.certificate.write_bytes(certificate("Tenon", key.public_key(), names))
    tls.key.write_bytes(
        key.private_bytes(PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    )
    return tls
