"""The certificate that a process presents, and the authority that it trusts in its peers."""

import ssl
from pathlib import Path
from typing import TYPE_CHECKING, Final

import msgspec

from tenon_model.errors import BootError

if TYPE_CHECKING:
    import grpc  # settings are read before the other workers start, and these should not wait for it


class Tls(msgspec.Struct, frozen=True):
    """A process's TLS settings.

    With a certificate the process listens with TLS. With that or an authority, it calls its peers with TLS.
    """

    certificate: Path | None = None
    key: Path | None = None
    authority: Path | None = None

    def check(self) -> None:
        if bool(self.certificate) != bool(self.key):
            raise BootError("Set both of OS_TLS_CERT_FILE and OS_TLS_KEY_FILE, or neither.")
        if self.certificate:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key, password="")
            except OSError as error:
                raise BootError(
                    "OS_TLS_CERT_FILE and OS_TLS_KEY_FILE must name a PEM certificate and its unencrypted key: "
                    f"{error.strerror}."
                ) from None
        if self.authority:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(self.authority)
            except OSError as error:
                raise BootError(f"OS_TLS_CA_FILE must name a file of PEM certificates: {error.strerror}.") from None

    def for_server(self) -> "grpc.ServerCredentials | None":
        import grpc

        if self.certificate and self.key:
            return grpc.ssl_server_credentials([(self.key.read_bytes(), self.certificate.read_bytes())])
        return None

    def for_client(self) -> "grpc.ChannelCredentials | None":
        import grpc

        if self.certificate or self.authority:
            return grpc.ssl_channel_credentials(self.authority.read_bytes() if self.authority else None)
        return None


PLAIN: Final = Tls()
