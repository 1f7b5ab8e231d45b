from contextlib import closing

import httpx
import pytest

from tenon_model.errors import BootError
from tenon_rpc.channel import Channel
from tenon_rpc.tls import PLAIN, Tls
from tests.support.certificates import issue
from tests.support.compose import Compose
from tests.support.items import P, an_object, create_package, save


def test_with_a_certificate_every_port_speaks_tls_and_callers_verify_it(tmp_path, program, monkeypatch):
    monkeypatch.delenv("GRPC_VERBOSITY", raising=False)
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
        assert "Handshake failed" not in compose.replicas["metadata"][0].log.read_text()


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
