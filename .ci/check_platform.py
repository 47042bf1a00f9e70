"""Stops an install at once, with the reason, where the libraries have no wheels. It must run on any Python 3."""

import platform
import sys
import sysconfig

PYTHONS = (3, 11), (3, 14)  # the oldest and the newest; see `requires-python`
OLDEST_GLIBC, OLDEST_MACOS = (2, 28), (14,)
DOCKER = "Use the Docker image: see docs/deployment.md."


def version(text: str) -> tuple:
    return tuple(int(part) for part in text.split(".")[:2] if part.isdigit())


def obstacle() -> str:
    """Why Limbwise cannot be installed with this interpreter, or nothing."""
    usual = platform.python_implementation() == "CPython" and not sysconfig.get_config_var("Py_GIL_DISABLED")
    system, machine = platform.system(), platform.machine()
    if not (usual and PYTHONS[0] <= version(platform.python_version()) <= PYTHONS[1]):
        return "it needs CPython 3.11 to 3.14, with the GIL. Name one, as in: make run PYTHON=python3.13"
    if system == "Darwin":
        if machine != "arm64":
            return "LiteRT has no build for Intel Macs, nor for a Python that runs under Rosetta. " + DOCKER
        if version(platform.mac_ver()[0]) < OLDEST_MACOS:
            return "PyAV needs macOS 14 or later. " + DOCKER
    elif system != "Linux":
        return "it runs on Linux and macOS. On Windows, clone and run it inside WSL 2."
    elif machine not in ("x86_64", "aarch64") or sys.maxsize < 2**32:
        return "on Linux it needs a 64-bit system and Python, on x86-64 or ARM."
    elif platform.libc_ver()[0] != "glibc" or version(platform.libc_ver()[1]) < OLDEST_GLIBC:
        return "its libraries need glibc 2.28 or later, which Alpine and CentOS 7 lack. " + DOCKER
    return ""


if __name__ == "__main__" and obstacle():
    sys.exit("Limbwise cannot be installed here: " + obstacle())
