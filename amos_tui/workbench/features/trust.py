"""Project trust: whatever in a project can run code or redirect requests needs the user's approval."""

import asyncio
from pathlib import Path
from typing import Literal

from amos_tui.config.looks import Looks
from amos_tui.config.sections.connectors import Connectors
from amos_tui.project.consent import TRUST, change, trust_question
from amos_tui.project.snapshot import CONFIG, Snapshot, scripts_that_differ, take_snapshot
from amos_tui.schema.errors import AmosError, BlockedError, ConfigError, UsageError
from amos_tui.schema.live import Announcement, Changed
from amos_tui.schema.ports import Question
from amos_tui.schema.text import one_line
from amos_tui.store import trust
from amos_tui.tools.mcp.declarations import learn_secrets
from amos_tui.tools.workspace import Workspace
from amos_tui.workbench.feature import Feature
from amos_tui.workbench.shared import TrustInForce


class Trust(Feature):
    """Asks the user to trust the project's settings and code, and keeps the approved version in force."""

    found: Snapshot  # as last seen on disk
    _first_question: asyncio.Task[None] | None = None

    @property
    def approved(self) -> Snapshot | None:
        """What is in force."""
        return self.bench.shared.trust.approved

    @property
    def unreviewed_scripts(self) -> list[str]:
        """The scripts that the settings name, and that are not in this worktree as they are in the project."""
        return [name for name, digest in self._own_scripts.items() if self._accepted.get(name) != digest]

    @property
    def trusted(self) -> bool:
        """Whether the user has approved the project as it now is. False if it has nothing to approve."""
        return self.approved is not None and self.approved.digests == self.found.digests

    def source_of(self, path: Path) -> str | None:
        """For `load_module`: the approved text of a Python file that the project's settings name."""
        project, path = self.approved, path.resolve()
        if project and path.is_relative_to(project.root):
            return project.texts.get(str(path.relative_to(project.root)))
        return None

    async def settled(self) -> None:
        """Wait until the trust question at launch, if there is one, has its answer."""
        if self._first_question:
            await asyncio.wait([self._first_question])

    async def workspace_found(self, root: Path) -> None:
        bench = self.bench
        self._workspace = Workspace(root, (bench.folders.config, bench.folders.data))
        self._looks = Looks()
        self._own_scripts: dict[str, str] = {}
        self._accepted: dict[str, str] = {}
        self._reviewing = asyncio.Lock()
        await self.look()
        if bench.launch.trust:
            self._accepted = self._own_scripts
        if bench.launch.trust or (self.found.digests and self.found.digests == await self._saved()):
            await self._adopt(self.found)

    async def start(self) -> None:
        if self.trusted or not self.found.digests:
            return
        if self.bench.launch.interactive:
            self._first_question = asyncio.create_task(self._review_at_launch())
        else:
            self._decline(await self._saved())

    async def safeguard(self) -> None:
        await self.review()
        # A script runs from the disk, so its approved version cannot stay in use.
        for name in self.found.scripts:
            if self.approved and self.approved.digests.get(name) != self.found.digests[name]:
                raise UsageError(
                    f"The project's settings name {name}, and you have not trusted it as it is now. "
                    "Run /trust review to accept it, or /trust revoke to go on without the project's settings."
                )
        if self.approved and (names := self.unreviewed_scripts):
            await self._review_own_scripts(", ".join(names))

    async def _review_own_scripts(self, names: str) -> None:
        differs = f"The project's settings run {names}, which in this worktree is not what you trusted."
        asked = Question(
            text=f"Trust this worktree's version of {names}?",
            detail=differs,
            options=("No", "Yes"),
            free_text=False,
            headless_hint="Pass --trust.",
        )
        scripts = self._own_scripts
        if await self.bench.interaction.ask(asked) != "Yes":
            raise UsageError(f"{differs} Put it back, or /trust revoke goes on without those settings.")
        self._accepted = scripts

    async def close(self) -> None:
        if self._first_question:
            self._first_question.cancel()
        await self.settled()

    async def look(self) -> None:
        """Read the project's files from disk again, and learn their secrets. A worktree uses its project's."""

        def read() -> tuple[Snapshot, dict[str, str]]:
            here = self._workspace
            found = take_snapshot(Workspace(here.project, here.private))
            return found, scripts_that_differ(found, here)

        if self._looks.unchanged() and not self.found.digests:  # whatever can run is always read whole
            return
        with self._looks.noting():
            self.found, self._own_scripts = await asyncio.to_thread(read)
        for server in self.found.servers()[0].values():  # trusted or not, the model may read the file
            learn_secrets(server, self.bench.secrets)

    async def review(self, *, again: bool = False, agreed: bool = False) -> None:
        """Ask for trust, if the files are not the trusted ones.

        `again` asks even after a no; `agreed` is a yes.
        """
        async with self._reviewing:
            await self.look()
            found = self.found
            if not found.digests:
                if self.approved and self.approved.digests:
                    await self._adopt(None)
                    self._say("The project's settings and code are gone, so none of them is in use.")
                return
            if not agreed and (
                self.trusted or (found.digests == self.bench.shared.trust.declined and not again)
            ):
                return
            saved = await self._saved()
            before = self.approved.digests if self.approved else saved
            if agreed or found.digests == saved or await self._ask(found, before):
                await self._adopt(found)
                await self.bench.store.write(trust.replace, found.root, found.digests)
            else:
                self._decline(before)

    async def revoke(self) -> None:
        async with self._reviewing:
            await self.bench.store.write(trust.replace, self.found.root, {})
            await self._adopt(None)
            self.bench.shared.trust.declined = self.found.digests

    async def _review_at_launch(self) -> None:
        try:
            await self.review()
        except AmosError as error:
            self._say(str(error), "error")

    async def _saved(self) -> dict[str, str]:
        return await self.bench.store.read(trust.digests, self.found.root)

    async def _ask(self, found: Snapshot, before: dict[str, str]) -> bool:
        try:
            return (
                await self.bench.interaction.ask(
                    trust_question(found, before, on_screen=self.bench.launch.has_screen)
                )
                == TRUST
            )
        except BlockedError:
            return False

    def _decline(self, before: dict[str, str]) -> None:
        self.bench.shared.trust.declined = self.found.digests
        step = "/trust review asks again." if self.bench.launch.interactive else "Pass --trust to load them."
        if self.approved:
            names = [n for n in self.found.digests | before if change(n, self.found, before) != "unchanged"]
            what = f"What you trusted stays in use, without the changes to {one_line(', '.join(names), 300)}."
        else:
            why = "has changed since you trusted it" if before else "is not trusted"
            names = ["the allow rules of " * n.startswith(".claude/") + n for n in self.found.digests]
            what = f"This project {why}, so these are ignored: {one_line(', '.join(names), 300)}."
        self._say(f"{what} {step}", "warning")

    async def _adopt(self, project: Snapshot | None) -> None:
        """Put a snapshot of the project in force, or with None withdraw it.

        Broken settings raise ConfigError and change nothing, since they may be the ones that forbid
        something.
        """
        bench, settings = self.bench, self.bench.settings
        if project and CONFIG in project.unreadable:
            raise ConfigError(project.unreadable[CONFIG])
        mode, connectors, warnings = bench.usual_mode, settings.get(Connectors), settings.warnings
        if project:
            settings.overlay(project.root / CONFIG, project.texts.get(CONFIG, ""))
        if self.approved and not (project and project.root == self.approved.root):
            settings.overlay(self.approved.root / CONFIG, "")
        bench.shared.trust = TrustInForce(approved=project)
        bench.connectors.learn_secrets()
        if bench.permissions.mode == mode != bench.usual_mode:
            bench.set_mode(bench.usual_mode)
        if settings.get(Connectors) != connectors:
            bench.providers.reconnect()
        problems = list(project.unreadable.values()) if project else []
        if hasattr(bench, "session"):  # before that, the workbench shows the settings' warnings itself
            problems += [warning for warning in settings.warnings if warning not in warnings]
        for problem in problems:
            self._say(problem, "warning")
        bench.shared.channel.publish(Changed(topic="settings"))

    def _say(self, text: str, level: Literal["info", "warning", "error"] = "info") -> None:
        self.bench.channel.publish(Announcement(text=self.bench.secrets.mask(text), level=level))
