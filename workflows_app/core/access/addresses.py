"""Which network addresses a probe, a call or a webhook may connect to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Self

Address = IPv4Address | IPv6Address

SETTING = "PULLCORD_ALLOWED_ADDRESSES"
PUBLIC = "public"
_NAME = re.compile(r"(\*\.)?([a-z0-9_][-a-z0-9_]*\.)*[a-z][-a-z0-9]*")
_NAT64 = IPv6Network("64:ff9b::/96")
# The clouds' metadata services that are not at a link-local address.
_METADATA = frozenset(
    map(ip_address, ("100.100.100.200", "168.63.129.16", "fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254"))
)


def unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one leads to, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or IPv6Address(address.packed)


def _is_this_machine(address: Address) -> bool:
    return address.is_loopback or address.is_unspecified


def _plain(host: str) -> str:
    return host.lower().removesuffix(".")


@dataclass(frozen=True)
class AllowList:
    names: tuple[str, ...] = ()
    networks: tuple[IPv4Network | IPv6Network, ...] = ()
    public: bool = False

    @classmethod
    def parse(cls, entries: Iterable[str]) -> Self:
        names, networks = [], []
        for entry in map(_plain, entries):
            if _NAME.fullmatch(entry):
                names.append(entry)
                continue
            try:
                networks.append(ip_network(entry))
            except ValueError:
                raise ValueError(
                    f"{entry!r} is not a host name, *.domain, an address, a range such as 10.0.0.0/8, "
                    f"or {PUBLIC}"
                ) from None
        return cls(tuple(name for name in names if name != PUBLIC), tuple(networks), PUBLIC in names)

    def has_name(self, host: str) -> bool:
        host = _plain(host)
        return any(host.endswith(name[1:]) if name[0] == "*" else host == name for name in self.names)

    def admits(self, host: str, address: Address) -> bool:
        networks = [network for network in self.networks if address in network]
        if _is_this_machine(address):
            # Only an entry that means loopback: not a wide range, nor a name that someone pointed there.
            by_name = _plain(host) == "localhost" and "localhost" in self.names
            return by_name or any(network.is_loopback for network in networks)
        return bool(networks) or self.has_name(host) or (self.public and address.is_global)


def address_objection(host: str, address: Address, allowed: AllowList | None) -> str:
    """Why `address`, which `host` resolved to, is refused. Only a shared server has an allow-list."""
    address = unwrapped(address)
    subject = host if host == str(address) else f"{host} ({address})"
    if address.is_link_local or address.is_multicast or address in _METADATA:
        return f"{subject} is a link-local, multicast or metadata address, which is never allowed"
    if allowed is None or allowed.admits(host, address):
        return ""
    return f"{subject} is {'a loopback address, and ' if _is_this_machine(address) else ''}not in {SETTING}"
