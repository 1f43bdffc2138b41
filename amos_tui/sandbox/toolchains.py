"""What a confined command may read beyond its workspace: the system's folders, and the user's toolchains."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from amos_tui.sandbox.confinement import Confinement

_SYSTEM = (
    "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /nix/store /gnu/store /snap /run/current-system"
    " /home/linuxbrew /var/lib/dpkg /var/cache/fontconfig"
    " /System /Library/Developer /Library/Frameworks /Library/Java /Library/Apple /Applications/Xcode.app"
    " /private/etc /private/var/select /private/var/db/timezone /private/var/db/dyld"
)
_SYSTEM_SECRETS = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private"  # root's
# Of a tool's folder that also holds its login, only the other parts are listed.
_IN_HOME = (
    ".cargo/bin .cargo/config.toml .cargo/config .cargo/registry .cargo/git .rustup"
    " .pyenv .local/lib .local/share/uv/python .local/share/uv/tools .local/share/pipx .local/pipx .config/uv"
    " .virtualenvs .local/share/virtualenvs .cache/pypoetry/virtualenvs .local/share/pypoetry .local/share/hatch/env"
    " miniconda3 anaconda3 miniforge3 mambaforge micromamba .conda/envs .pixi/envs"
    " .nvm .volta .fnm .local/share/fnm .local/share/pnpm .bun/bin .bun/install .deno/bin .npm/_cacache"
    " .cache/node/corepack .cache/ms-playwright .cache/puppeteer"
    " .asdf .tool-versions .local/share/mise .config/mise .nix-profile"
    " .rbenv .rvm .gem/ruby .local/share/gem/ruby go/bin go/pkg sdk .sdkman .jdks .m2/repository .m2/wrapper"
    " .dotnet .nuget/packages .ghcup .opam .swiftly .pub-cache/hosted .config/git/ignore .config/git/attributes"
)
_CACHES = (
    ".cache/uv .cache/pip .cache/go-build .cache/pre-commit .cache/ccache .cache/deno"
    " .gradle/caches .gradle/wrapper"
)
_VARIABLES = (
    "VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR RUSTUP_HOME GOROOT GOMODCACHE JAVA_HOME ANDROID_HOME"
)
_BESIDE_PROGRAMS = ("lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")


def toolchains(workspace: Path) -> Confinement:
    """The read-only part of every command's confinement. It blocks."""
    home = Path.home()
    system = [path for path in map(Path, _SYSTEM.split()) if path.exists()]
    cargo = Path(os.environ.get("CARGO_HOME") or home / ".cargo")
    named = [cargo / name[7:] if name.startswith(".cargo/") else home / name for name in _IN_HOME.split()]
    named += [Path(given) for name in _VARIABLES.split() if (given := os.environ.get(name))]
    for folder in map(Path, os.get_exec_path()):
        # A link in the workspace is one that a command could have made.
        if folder.is_absolute() and not any(map(folder.resolve().is_relative_to, (workspace, *system))):
            named += _installation(folder, home)
    readable: list[Path] = []
    for path in sorted({*system, *named}):
        too_wide = not path.is_absolute() or home.resolve().is_relative_to(path.resolve())
        if os.path.exists(path) and not (too_wide or any(map(path.is_relative_to, (workspace, *readable)))):  # noqa: PTH110
            readable.append(path)
    return Confinement(
        readable=tuple(readable),
        caches=tuple(cache for name in _CACHES.split() if (cache := home / name).is_dir()),
        hidden=tuple(map(Path, _SYSTEM_SECRETS.split())) if os.getuid() == 0 else (),
    )


def _installation(folder: Path, home: Path) -> Iterator[Path]:
    """A folder of programs, those that its links lead to, and the libraries beside each."""
    programs = {folder}
    with suppress(OSError), os.scandir(folder) as entries:
        programs |= {Path(entry.path).resolve() for entry in entries if entry.is_symlink()}
    for found in programs:
        yield found
        bin_folder = found if found is folder else found.parent
        if bin_folder.name == "bin" and bin_folder.parent not in (home, home / ".local"):
            yield from (bin_folder, *(bin_folder.parent / name for name in _BESIDE_PROGRAMS))
