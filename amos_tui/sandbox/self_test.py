"""Finding this system's sandbox, and trying it before anything relies on it."""

import platform
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from amos_tui.config.programs import find_program
from amos_tui.sandbox.bubblewrap import Bubblewrap
from amos_tui.sandbox.confinement import Confinement, Sandbox
from amos_tui.sandbox.seatbelt import Seatbelt
from amos_tui.schema.errors import AmosError
from amos_tui.schema.text import one_line

SECONDS = 10
_INSTALLERS = {
    "debian": "sudo apt install bubblewrap",
    "ubuntu": "sudo apt install bubblewrap",
    "fedora": "sudo dnf install bubblewrap",
    "arch": "sudo pacman -S bubblewrap",
    "suse": "sudo zypper install bubblewrap",
    "alpine": "sudo apk add bubblewrap",
}
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_ALLOW_IN_APPARMOR = (
    "sudo apt install apparmor-profiles && "
    "sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)
# It prints each thing that it managed to do.
_TRIAL = """exec 2>/dev/null
echo > "$1/open/made" && echo works
echo > "$1/open/guarded/made" && echo wrote a read-only folder
read -r < "$1/closed" && echo read a closed file
echo > "/dev/tcp/127.0.0.1/$2" && echo reached a port outside
"""


class NoSandboxError(AmosError):
    """This system has no sandbox that works. The message says how to get one."""


def working_sandbox(toolchains: Confinement, workspace: Path) -> Sandbox:
    """This system's sandbox, once it has been seen to confine. It blocks, and raises NoSandboxError."""
    if sys.platform == "darwin":
        return _tried(Seatbelt(), toolchains, workspace)
    program = bubblewrap_program(workspace)
    if toolchains.caches:
        with suppress(NoSandboxError):
            return _tried(Bubblewrap(program, overlays=True), toolchains, workspace)
    try:
        return _tried(Bubblewrap(program), toolchains, workspace)
    except NoSandboxError as error:
        if _APPARMOR.exists() and _APPARMOR.read_text().strip() == "1":
            raise NoSandboxError(
                f"AppArmor stops bubblewrap. To allow it, run: {_ALLOW_IN_APPARMOR}"
            ) from error
        raise


def bubblewrap_program(workspace: Path) -> str:
    """The path of `bwrap`. Raises NoSandboxError, with the command that installs it."""
    if program := find_program("bwrap", workspace):
        return program
    if sys.platform != "linux":
        raise NoSandboxError("bubblewrap needs Linux.")
    release: dict[str, str] = {}
    with suppress(OSError):
        release = platform.freedesktop_os_release()
    families = f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split()
    install = next((_INSTALLERS[name] for name in families if name in _INSTALLERS), None)
    raise NoSandboxError(
        "bubblewrap is not installed. " + (f"Run: {install}" if install else "Install that package.")
    )


def _tried(sandbox: Sandbox, toolchains: Confinement, workspace: Path) -> Sandbox:
    if not (bash := find_program("bash", workspace)):
        raise NoSandboxError("The sandbox's self-test needs bash, which is not installed.")
    try:
        with (
            tempfile.TemporaryDirectory(prefix="amos-") as made,
            socket.create_server(("127.0.0.1", 0)) as port,
        ):
            folder = Path(made).resolve()
            for name in ("open/guarded", "scratch"):
                (folder / name).mkdir(parents=True)
            (folder / "closed").write_text("closed\n")
            confinement = replace(
                toolchains,
                readable=(*toolchains.readable, folder / "open/guarded"),
                writable=(folder / "open",),
                scratch=folder / "scratch",
            )
            trial = [bash, "-c", _TRIAL, "trial", str(folder), str(port.getsockname()[1])]
            done = subprocess.run(
                [*sandbox.command(confinement), *trial],
                input=b"",
                capture_output=True,
                timeout=SECONDS,
                env={},
            )
    except (OSError, subprocess.SubprocessError) as error:
        raise NoSandboxError(f"{sandbox.name} could not be tried: {error}") from error
    managed = done.stdout.decode(errors="replace").splitlines()
    if "works" not in managed:
        why = one_line(done.stderr.decode(errors="replace"), 200) or "it ran nothing"
        raise NoSandboxError(f"{sandbox.name} does not work here ({why}).")
    if len(managed) > 1:
        raise NoSandboxError(f"{sandbox.name} failed its self-test: a command {' and '.join(managed[1:])}.")
    return sandbox
