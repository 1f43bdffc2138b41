"""Deciding whether a command runs in the sandbox, and preparing that."""

import asyncio
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from amos_tui.config.sections.sandbox import SandboxSettings
from amos_tui.config.settings import Settings
from amos_tui.sandbox.confinement import TMP, Confinement, Sandbox
from amos_tui.sandbox.scratch import make_scratch
from amos_tui.sandbox.self_test import NoSandboxError, working_sandbox
from amos_tui.sandbox.toolchains import toolchains
from amos_tui.schema.changes import Coverage, Guard
from amos_tui.schema.ports import Mode
from amos_tui.schema.values import Value
from amos_tui.tools.git_setup import git_setup
from amos_tui.tools.shell import boundaries
from amos_tui.tools.shell.judge import Judgement, secrets_below
from amos_tui.tools.shell.reach import Reach
from amos_tui.tools.tool import ToolContext
from amos_tui.tools.workspace import Workspace

_ITS_OWN = (Path("/dev"), Path("/proc"))
_LEADS_OUTSIDE = re.compile(r"(?i:\w+_proxy)|XDG_(CACHE_HOME|RUNTIME_DIR)|SSH_AUTH_SOCK|DISPLAY|TEMP|TMP")
_NAMES_ONLY = re.compile(
    r"git (status|log|branch|stash list|rev-parse)"
    r"( (--(oneline|short|porcelain|graph|all|stat|show-\w+)|-[sb]+|-n?\d*|\w\S*))*"
)
# Without these, a tool would spend a minute trying the network before it used its cache.
_OFFLINE = {
    "UV_OFFLINE": "1",
    "CARGO_NET_OFFLINE": "true",
    "PIP_RETRIES": "0",
    "npm_config_fetch_retries": "0",
    "npm_config_update_notifier": "false",
}
_NO_CLEAN_UP = "[gc]\nauto = 0\n[maintenance]\nauto = false\n"  # git would go on in the background


class Confined(Value):
    """How one command runs in the sandbox."""

    sandbox: Sandbox
    confinement: Confinement
    guard: Guard
    git_settings: str

    def launch(self, environment: dict[str, str]) -> tuple[list[str], dict[str, str]]:
        """The words to put before the shell, and its environment. It blocks."""
        scratch = self.confinement.scratch
        assert scratch
        make_scratch(scratch)
        settings, text = scratch.with_name("gitconfig"), os.fsencode(self.git_settings + _NO_CLEAN_UP)
        if not (settings.exists() and settings.read_bytes() == text):
            settings.write_bytes(text)
        words = self.sandbox.command(
            replace(self.confinement, readable=(*self.confinement.readable, settings))
        )
        kept = {name: value for name, value in environment.items() if not _LEADS_OUTSIDE.fullmatch(name)}
        own = {"TMPDIR": str(scratch), "GIT_CONFIG_GLOBAL": str(settings)}
        if not self.sandbox.own_tmp:  # nothing is mounted over the real caches
            own |= {"XDG_CACHE_HOME": str(scratch / "cache"), "npm_config_cache": str(scratch / "cache/npm")}
        return words, kept | _OFFLINE | own


class Confiner:
    """Puts a workbench's commands in the sandbox, if this system has one that works."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._trial: asyncio.Task[tuple[Sandbox, Confinement] | str] | None = None

    def begin_trial(self, workspace: Workspace) -> "asyncio.Task[tuple[Sandbox, Confinement] | str]":
        """Try the sandbox in the background, once."""
        self._trial = self._trial or asyncio.create_task(asyncio.to_thread(_tried, workspace))
        return self._trial

    @property
    def problem(self) -> str | None:
        """Why there is no sandbox, or "" if there is one. None until it has been tried."""
        if not self._settings.get(SandboxSettings).enabled:
            return "The setting sandbox.enabled is off."
        if not (self._trial and self._trial.done()):
            return None
        return found if isinstance(found := self._trial.result(), str) else ""

    async def works(self, workspace: Workspace) -> bool:
        if self.problem is None:
            await asyncio.shield(self.begin_trial(workspace))
        return not self.problem

    async def place(
        self, judgement: Judgement, folder: Path, context: ToolContext, *, wants_out: bool
    ) -> Confined | tuple[str, ...]:
        """How to confine a command, or else why not, in phrases that follow "it". With none, the rules decide alone."""
        workspace, permissions, tracker = context.workspace, context.permissions, context.session.root.changes
        if not (permissions and tracker):
            return ()
        mode, only_reads = permissions.mode, judgement.read_only
        granted = not only_reads and not permissions.unmet(judgement.needs, workspace.root)
        if (
            granted
            and _sweeps(judgement.reach)
            and any(r.access == "read" for r in workspace.blocked().rules)
        ):
            mode, granted = "edit", False  # only the sandbox can keep a blocked file from it
        if mode == "auto" and not (only_reads and judgement.reach.searched and workspace.blocked().rules):
            return ()
        if (
            (mode == "ask" and not only_reads)
            or (mode == "edit" and granted)
            or not await self.works(workspace)
        ):
            return ()
        if wants_out and not only_reads:
            return (*judgement.reach.more, "was sent to run outside, by the model's own choice")[:1]
        coverage = await tracker.coverage() if mode == "edit" and not only_reads else None
        if coverage and coverage.problem:
            return (f"could not be undone, since {coverage.problem}",)
        found = await self.begin_trial(workspace)
        assert not isinstance(found, str)
        return await asyncio.to_thread(self._confine, *found, judgement, folder, workspace, mode, coverage)

    def _confine(
        self,
        sandbox: Sandbox,
        base: Confinement,
        judgement: Judgement,
        folder: Path,
        workspace: Workspace,
        mode: Mode,
        coverage: Coverage | None,
    ) -> Confined | tuple[str, ...]:
        settings, git, reach = self._settings.get(SandboxSettings), git_setup(workspace.root), judgement.reach
        read, write = ([*map(workspace.resolve, paths)] for paths in (settings.read, settings.write))
        base = replace(
            base, readable=(*base.readable, *read, *write), scratch=workspace.scratch, folder=folder
        )
        confinement, guard = boundaries.for_reading(base, workspace, git), Guard(read_only=(), absent=())
        if coverage:
            confinement, guard = boundaries.for_writing(
                confinement, write, workspace, git, coverage, opens_git=reach.writes_to_git
            )
        # The judge also finds paths in options, and in git's `REV:file`.
        asked = (Path(need.subject) for need in judgement.needs if need.kind == "read")
        secret = [
            p for p in asked if workspace.is_secret(p) and not any(map(p.is_relative_to, reach.searched))
        ]
        reasons = [
            *reach.more,
            *_reads_beyond([folder, *reach.named, *secret], reach, confinement, workspace, mode),
        ]
        uses_git = any(Path(words[0]).name == "git" for words in reach.commands)
        if uses_git and git.folders and git.folders[0] / "objects" in confinement.hidden:
            if judgement.read_only and not reasons and all(map(_shows_only_names, reach.commands)):
                return ()
            reasons.append("uses git, whose history holds a path that you have blocked")
        if coverage:
            reasons += _writes_beyond(reach, confinement, coverage, workspace)
        else:
            lasting = (
                p for p in reach.written if not (_is_its_own(p, workspace) or _is_new_temporary(p, workspace))
            )
            reasons += (f"changes {workspace.show(path)}" for path in lasting)
        if reasons:
            return tuple(dict.fromkeys(reasons))[:5]
        if judgement.read_only:
            found = (
                path for top in reach.searched if workspace.holds(top) for path in secrets_below(top, True)
            )
            blanked = tuple(islice((path for path in found if not path.is_symlink()), boundaries.MOST_MOUNTS))
            if len(blanked) == boundaries.MOST_MOUNTS:
                return ()
            confinement = replace(confinement, blanked=blanked)
        return Confined(
            sandbox=sandbox, confinement=confinement, guard=guard, git_settings=git.users_settings
        )


def _tried(workspace: Workspace) -> tuple[Sandbox, Confinement] | str:
    if Path.home().resolve().is_relative_to(workspace.root):
        return "The workspace holds your whole home folder. Start AMOS in a project's folder."
    if workspace.root in workspace.private:
        return "The workspace is AMOS's own folder."
    try:
        return working_sandbox(found := toolchains(workspace.root), workspace.root), found
    except NoSandboxError as error:
        return str(error)


def _sweeps(reach: Reach) -> bool:
    """Whether it may read a whole tree's files without naming them."""
    return any(Path(words[0]).name in ("find", "tar") for words in reach.commands)


def _shows_only_names(words: list[str]) -> bool:
    return bool(_NAMES_ONLY.fullmatch(" ".join(words)))


def _is_its_own(path: Path, workspace: Workspace) -> bool:
    """Whether a confined command has a place of its own under this name."""
    temporary = (
        path in (TMP.resolve(), Path("/var/tmp")) or workspace.in_scratch(path) or workspace.in_sandbox(path)
    )
    return bool(temporary) or any(map(path.is_relative_to, _ITS_OWN))


def _is_new_temporary(path: Path, workspace: Workspace) -> bool:
    """Whether writing this path lands in the command's own /tmp, and was not meant for a folder in the real one."""
    if not path.is_relative_to(TMP) or workspace.holds(path) or path == TMP:
        return False
    return not (top := TMP / path.parts[2]).is_dir() or workspace.in_sandbox(top) is not None


def _is_installed(path: Path, coverage: Coverage) -> bool:
    """Whether the path is part of an installed folder such as `node_modules`, and no cache in it."""
    tops = (
        top for top in coverage.rebuildable if path.is_relative_to(top) and re.search("modules|env", top.name)
    )
    return any(path != top and not path.relative_to(top).parts[0].startswith(".") for top in tops)


def _reads_beyond(
    paths: list[Path], reach: Reach, confinement: Confinement, workspace: Workspace, mode: Mode
) -> Iterator[str]:
    blocked = workspace.blocked()
    for path in paths:
        if blocked.rule_against("read", path) or _is_its_own(path, workspace) or path in reach.written:
            continue
        if workspace.is_secret(path) or workspace.is_private(path):
            yield f"reads {workspace.show(path)}, which may hold secrets"
        elif not (workspace.holds(path) or (confinement.shows(path) and mode != "ask")):
            yield f"uses {path}, outside the workspace"


def _writes_beyond(
    reach: Reach, confinement: Confinement, coverage: Coverage, workspace: Workspace
) -> Iterator[str]:
    def within(paths: tuple[Path, ...], top: Path) -> list[Path]:
        return [path for path in paths if path.is_relative_to(top)]

    blocked, show = workspace.blocked(), workspace.show
    for path in reach.written:
        if blocked.rule_against("write", path):
            yield f"changes {show(path)}, which is blocked"
        elif _is_its_own(path, workspace) or _is_new_temporary(path, workspace):
            continue
        elif workspace.is_secret(path):
            yield f"changes {show(path)}, which may hold secrets"
        elif workspace.holds(path) and workspace.is_protected(path):
            yield f"changes {show(path)}, which can run later by itself"
        elif any(map(path.is_relative_to, coverage.precious)):
            yield f"changes {show(path)}, which is beyond undo's limits"
        elif _is_installed(path, coverage):
            yield f"changes {show(path)}, which undo cannot bring back"
        elif not (workspace.holds(path) or any(map(path.is_relative_to, confinement.writable))):
            yield f"changes {path}, outside the workspace"
    for top in filter(workspace.holds, reach.removed):
        for path in within((*coverage.precious, *coverage.rebuildable), top):
            yield f"moves or removes {show(path)}, which undo cannot bring back"
        for path in set(within(confinement.readable, top)) - set(coverage.precious):
            yield f"moves or removes {show(path)}, which the sandbox keeps as it is"
