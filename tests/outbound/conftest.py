import pytest

from tenon_outbound import sockets
from tests.support import certificates


@pytest.fixture
def trusted(tmp_path, monkeypatch):
    """A certificate for 127.0.0.1, from an authority that outgoing calls trust."""
    tls = certificates.issue(tmp_path / "trusted")
    monkeypatch.setenv("SSL_CERT_FILE", str(tls.authority))
    sockets.tls_context.cache_clear()
    yield tls
    sockets.tls_context.cache_clear()
