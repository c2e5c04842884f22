"""Whether an address is this machine's, on a private network, or public."""

import ipaddress
import socket
from collections.abc import Collection
from enum import StrEnum

_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")


class Network(StrEnum):
    MACHINE = "machine"
    PRIVATE = "private"
    PUBLIC = "public"


def network_of(address: str) -> Network:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        # Each of these is an IPv4 address in IPv6's clothes.
        nat64 = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or nat64 or ip
    if ip.is_loopback or ip.is_unspecified:
        return Network.MACHINE
    return Network.PUBLIC if ip.is_global and not ip.is_multicast else Network.PRIVATE


def network_by_name(hostname: str) -> Network | None:
    """The network of a host that needs no look-up: an address, or `localhost`."""
    if _is_localhost(hostname):
        return Network.MACHINE
    try:
        return network_of(hostname)
    except ValueError:
        return None


def all_private(networks: Collection[str | None]) -> bool:
    """Whether a crawl that starts on these networks may request any private address."""
    return bool(networks) and set(networks) <= {Network.MACHINE, Network.PRIVATE}


def addresses_of(hostname: str) -> list[str]:
    """Look a host up. Raises socket.gaierror, or UnicodeError for a name that DNS cannot hold."""
    name = "localhost" if _is_localhost(hostname) else hostname
    return [str(found[4][0]) for found in socket.getaddrinfo(name, 0, type=socket.SOCK_STREAM)]


def look_up_network(hostname: str) -> Network | None:
    """The most public network that a host is on, or None if it cannot be found."""
    try:
        networks = set(map(network_of, addresses_of(hostname)))
    except OSError, UnicodeError:
        return None
    return max(networks, key=list(Network).index)


def _is_localhost(hostname: str) -> bool:
    return hostname.rstrip(".").rpartition(".")[2] == "localhost"
