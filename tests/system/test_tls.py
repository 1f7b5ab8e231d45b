import datetime
import ipaddress
from contextlib import closing

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tenon_model.errors import BootError
from tenon_rpc.channel import Channel
from tenon_rpc.tls import PLAIN, Tls
from tests.support.compose import Compose
from tests.support.items import P, an_object, create_package, save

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


def test_with_a_certificate_every_port_speaks_tls_and_callers_verify_it(tmp_path, program):
    tls, other = issue(tmp_path / "tls"), issue(tmp_path / "other")
    files = {"OS_TLS_CERT_FILE": tls.certificate, "OS_TLS_KEY_FILE": tls.key, "OS_TLS_CA_FILE": tls.authority}
    with Compose(tmp_path, program, override=files, tls=tls) as compose:
        operator = compose.sign_in_as_operator()
        create_package(operator, P)
        save(operator, "object", an_object("gadget"), P)
        assert compose.run("metadata", "check").returncode == 0
        assert compose.is_healthy("gateway")
        assert compose.is_healthy("metadata")

        port = compose.ports["metadata"][0]
        for host, trust, answers in (
            ("127.0.0.1", tls, True),
            ("127.0.0.1", PLAIN, False),
            ("127.0.0.1", other, False),
            ("localhost", tls, False),  # not a name of the certificate's
        ):
            with closing(Channel(None, {"metadata": f"{host}:{port}"}, tls=trust)) as channel:
                assert channel.healthy("metadata") is answers
        with pytest.raises(httpx.TransportError):
            httpx.get(compose.http.base_url.copy_with(scheme="http").join("ready"), trust_env=False)


def test_files_that_cannot_work_stop_the_boot(tmp_path):
    tls, other = issue(tmp_path / "tls"), issue(tmp_path / "other")
    for broken, cause in (
        (Tls(tls.certificate), "Set both"),
        (Tls(tls.certificate, other.key), "its unencrypted key"),
        (Tls(tmp_path / "missing", tls.key), "No such file"),
        (Tls(authority=tls.key), "OS_TLS_CA_FILE"),
    ):
        with pytest.raises(BootError, match=cause):
            broken.check()
