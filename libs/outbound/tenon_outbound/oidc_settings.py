"""The OpenID Connect providers that people may sign in through: the setting `OS_OIDC_PROVIDERS`."""

from typing import Annotated
from urllib.parse import urlsplit

import msgspec

from tenon_outbound.policy import address_of

_Text = Annotated[str, msgspec.Meta(min_length=1)]


class OidcProvider(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """One provider, and Tenon's registration with it."""

    id: Annotated[str, msgspec.Meta(pattern=r"^(?!credential$)[a-z][a-z0-9_-]{0,39}\Z")]
    issuer: str
    client_id: _Text
    client_secret: str = ""
    name: str = ""
    sign_up_domains: tuple[_Text, ...] = ()
    """An address at one of these needs no invitation."""

    def __repr__(self) -> str:
        return f"OidcProvider({self.id!r})"


def parse_providers(text: str) -> tuple[OidcProvider, ...]:
    try:
        providers = msgspec.json.decode(text, type=tuple[OidcProvider, ...])
    except msgspec.DecodeError as error:
        raise ValueError(f"must be a JSON list of {{id, issuer, clientId, clientSecret}}: {error}") from None
    if len({each.id for each in providers}) < len(providers):
        raise ValueError("gives two providers the same `id`")
    for each in providers:
        if not is_protected(each.issuer):
            raise ValueError(f"the `issuer` of {each.id} must be an https:// address, unless it is on loopback")
    return providers


def is_protected(url: str) -> bool:
    """Whether what is sent there cannot be read on the way."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    address = address_of(parts.hostname or "")
    local = parts.hostname == "localhost" or (address is not None and address.is_loopback)
    return bool(parts.hostname) and (parts.scheme == "https" or (parts.scheme == "http" and local))
