"""What counts as this machine. With no API keys, nothing else may reach the service."""

from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    """Judged by its spelling alone, since whoever owns a name can point it anywhere."""
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
