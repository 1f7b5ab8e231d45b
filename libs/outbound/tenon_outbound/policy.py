"""Which addresses apps' logic may call: the setting `OS_OUTBOUND`. Pure: it opens no socket and resolves no name."""

import re
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import TypeAlias

import msgspec

Address: TypeAlias = IPv4Address | IPv6Address

_HOST_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*(?!0x)[a-z_][a-z0-9_-]{0,62}")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# What `is_global` passes, on some Python that Tenon supports, and yet leads to no public host: protocol assignments,
# 6to4 and its relays, Teredo, documentation, multicast, and the address at which Azure's machines reach their host.
_SPECIAL = tuple(
    map(
        ip_network,
        ("192.0.0.0/24", "192.88.99.0/24", "224.0.0.0/4", "168.63.129.16/32", "2001::/23", "2002::/16", "3fff::/20"),
    )
)


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[12:]))
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not any(address in network for network in _SPECIAL)


def address_of(text: str) -> Address | None:
    """The address that a host spells out, or None for a name. An IPv4 address in IPv6's form is the IPv4 address."""
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


class OutboundPolicy(msgspec.Struct, frozen=True):
    """The hosts and networks that may be called. With none at all, outgoing calls are off."""

    public: bool = False
    hosts: frozenset[str] = frozenset()
    """Allowed at whatever address they have."""
    networks: tuple[IPv4Network | IPv6Network, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "OutboundPolicy":
        entries = [part.strip().lower() for part in text.split(",") if part.strip()]
        if entries == ["off"]:
            return cls()
        if not entries or "off" in entries:
            raise ValueError("must be `public`, `off` alone, or hosts and networks with commas between")
        names = {entry.removesuffix(".") for entry in entries if _HOST_NAME.fullmatch(entry.removesuffix("."))}
        networks = tuple(_network(entry) for entry in entries if entry.removesuffix(".") not in names)
        return cls("public" in names, frozenset(names - {"public"}), networks)

    @property
    def is_off(self) -> bool:
        return not (self.public or self.hosts or self.networks)

    def allows(self, host: str, address: Address) -> bool:
        """Whether `host`, as a URL names it, may be dialled at `address`."""
        return (
            host.removesuffix(".") in self.hosts
            or any(address in network for network in self.networks)
            or (self.public and is_public(address))
        )

    def may_allow(self, host: str) -> bool:
        """False if the host is refused whatever DNS says. It is then not looked up, since a query is a call too."""
        if (address := address_of(host)) is not None:
            return self.allows(host, address)
        if (name := host.removesuffix(".")) in self.hosts:
            return True
        if name == "localhost":
            return any(self.allows(name, ip_address(each)) for each in ("127.0.0.1", "::1"))
        return self.public or not all(network.is_loopback for network in self.networks)


def _network(entry: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(entry.removeprefix("[").removesuffix("]"))
    except ValueError:
        raise ValueError(
            f"{entry!r} is no host, address or network, such as erp.example.com, 10.0.0.5 or 10.0.0.0/8. "
            "Leave out the scheme and the port, and separate several with commas"
        ) from None
