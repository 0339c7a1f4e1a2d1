"""Refuse, with a remedy, a system for which the pinned packages have no builds.

This runs before anything is installed, on whatever Python 3 there is.
"""

import importlib.util
import platform
import sys

SYSTEMS = {("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "arm64")}
OLDEST_GLIBC = (2, 28)
OLDEST_MACOS = (14,)


def problem(python, system, machine, release):
    """What is wrong, or None. `release` is the version of glibc or macOS; () if there is none."""
    if not (3, 11) <= python <= (3, 13):
        return (
            "Python {}.{} is not supported. Install Python 3.11, 3.12 or 3.13, and if it is not on "
            "PATH name it: make demo PYTHON=/path/to/python3.12".format(*python)
        )
    oldest = OLDEST_MACOS if system == "Darwin" else OLDEST_GLIBC
    if (system, machine) not in SYSTEMS or release < oldest:
        return (
            "This system is not supported. Use Linux on x86-64 or Arm with glibc 2.28 or newer, "
            "or macOS 14 or newer on Apple silicon. Elsewhere, use WSL 2 or a Debian container."
        )
    return None


def main():
    system = platform.system()
    library, version = platform.libc_ver()
    release = platform.mac_ver()[0] if system == "Darwin" else version if library == "glibc" else ""
    numbers = tuple(int(part) for part in release.split(".") if part.isdigit())
    message = problem(sys.version_info[:2], system, platform.machine(), numbers)
    if not message and not importlib.util.find_spec("ensurepip"):
        message = "This Python cannot make a virtual environment. Install the package python3-venv."
    sys.exit(message)


if __name__ == "__main__":
    main()
