"""Proxy settings for processes that fork.

Where the environment names no proxy, Python on macOS asks the system, and that call can crash in a forked child
(python/cpython#75999). httpx and botocore both make it. Any `*_proxy` variable, even `no_proxy`, prevents it.
"""

import urllib.request


def proxy_variables() -> dict[str, str]:
    """The system's proxies as variables, unless the environment has its own. Call it in a process that never forks."""
    if urllib.request.getproxies_environment():
        return {}
    proxies = {"no": "localhost,127.0.0.1,::1"} | urllib.request.getproxies()
    return {f"{scheme}_proxy": url for scheme, url in proxies.items() if scheme in ("http", "https", "no")}
