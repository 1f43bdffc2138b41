"""The sandbox on macOS: a profile for `sandbox-exec` that forbids all but what is given."""

import re
import subprocess
from pathlib import Path

from amos_tui.sandbox.confinement import Confinement

PROGRAM = "/usr/bin/sandbox-exec"
_SERVICES = (
    "com.apple.system.opendirectoryd.libinfo",  # names of users
    "com.apple.system.logger",
    "com.apple.system.notification_center",
    "com.apple.bsd.dirhelper",
)
_BASE = (
    "(version 1)",
    "(deny default)",
    "(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm pseudo-tty)",
    "(allow signal process-info* (target same-sandbox))",
    '(allow file-read* (literal "/") (subpath "/dev"))',
    '(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|ptmx|fd/[0-9]+)$"))',
    *(f'(allow mach-lookup (global-name "{name}"))' for name in _SERVICES),
    '(allow network-bind network-inbound (local ip "localhost:*"))',
    '(allow network-outbound (remote ip "localhost:*"))',
)


class Seatbelt:
    """Confines programs with `sandbox-exec`. Paths go in as parameters, so none can alter the profile."""

    name, own_tmp = "Seatbelt", False

    def command(self, confinement: Confinement) -> list[str]:
        return seatbelt_command(confinement, _open_ports())


def seatbelt_command(confinement: Confinement, ports: set[int]) -> list[str]:
    """The command line. Loopback is shared with the system, so the `ports` already in use are closed."""
    writable = (*confinement.writable, *filter(None, [confinement.scratch]))
    access = dict.fromkeys(
        (*confinement.readable, *confinement.caches), "(allow file-read* {0}) (deny file-write* {0})"
    )
    access |= dict.fromkeys(writable, "(allow file-read* file-write* {0})")
    rules = [
        (path, access[path]) for path in sorted(access, key=lambda path: len(path.parts))
    ]  # the last wins
    rules += [
        (path, "(deny file-read* file-write* {0})") for path in (*confinement.hidden, *confinement.blanked)
    ]
    if scratch := confinement.scratch:
        rules.append((scratch, "(allow network-bind network-outbound {0})"))
    profile = [*_BASE, *(f'(deny network-outbound (remote ip "localhost:{port}"))' for port in sorted(ports))]
    profile += [rule.format(f'(subpath (param "P{n}"))') for n, (_, rule) in enumerate(rules)]
    above = {
        folder
        for path in (*confinement.readable, *confinement.hidden)
        for folder in path.parents
        if any(map(folder.is_relative_to, writable))
    }
    paths: list[Path] = [*(path for path, _ in rules), *sorted(above)]
    # A guarded path must not be moved aside with its folder.
    profile += [f'(deny file-write-unlink (literal (param "P{n}")))' for n in range(len(rules), len(paths))]
    return [PROGRAM, *(f"-DP{n}={path.resolve()}" for n, path in enumerate(paths)), "-p", "\n".join(profile)]


def _open_ports() -> set[int]:
    listed = subprocess.run(["/usr/sbin/netstat", "-anW"], capture_output=True, check=True, text=True).stdout
    return ports_in(listed)


def ports_in(netstat: str) -> set[int]:
    """The local ports on which something listens, from the output of BSD's `netstat -an`."""
    return set(map(int, re.findall(r"(?m)^(?:tcp|udp)\S*\s+\d+\s+\d+\s+\S+\.(\d+)\s+\*\.\*", netstat)))
