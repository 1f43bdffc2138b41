"""The base class of the features that are loaded from the user's files."""

import asyncio
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, ClassVar, Literal

from amos_tui.config.files import read_text
from amos_tui.config.looks import Looks
from amos_tui.project.places import files_in
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.live import Announcement, Changed
from amos_tui.tools.custom.child import CodeFile
from amos_tui.workbench.feature import Feature, RunRequest
from amos_tui.workbench.features.trust import Trust

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench


class Extension(Feature):
    """A feature that mirrors the user's files, read again before each run and when settings change."""

    STARTS_PROGRAMS: ClassVar[bool] = False  # so it loads in the background, or headless only when needed

    def __init__(self, bench: "Workbench", trust: Trust) -> None:
        super().__init__(bench)
        self._trust = trust
        self.problems: list[str] = []
        self._loading, self._looks = asyncio.Lock(), Looks()
        self._background: set[asyncio.Task[None]] = set()
        self._unsubscribe: Callable[[], None] = lambda: None

    async def load(self) -> Iterable[str]:
        """Read the files again, and return their problems. Cheap when nothing has changed."""
        raise NotImplementedError

    async def refresh(self) -> None:
        """Call `load`, and announce each new problem."""
        async with self._loading:
            known = self.problems
            try:
                with self._looks.noting(self._given):
                    self.problems = list(await self.load())
            except ConfigError as error:
                self.problems = [str(error)]
        for problem in self.problems:
            if problem not in known:
                self.announce(problem, "warning")
        self.bench.channel.publish(Changed(topic="extensions"))

    async def refresh_if_changed(self) -> None:
        """Before a run, where each millisecond is felt."""
        if self._loading.locked() or not self._looks.unchanged(self._given):
            await self.refresh()

    @property
    def _given(self) -> object:
        """What `load` may depend on, besides the files that it looks at."""
        approved = self._trust.approved
        return approved and approved.digests, self.bench.permissions.blocklist

    async def start(self) -> None:
        if self.bench.launch.interactive:
            self._unsubscribe = self.bench.channel.subscribe(self._follow)
        if not self.STARTS_PROGRAMS:
            await self.refresh()

    async def before_run(self, request: RunRequest) -> None:
        await self.refresh_if_changed()

    async def close(self) -> None:
        self._unsubscribe()
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)

    def announce(self, text: str, level: Literal["info", "warning"] = "info") -> None:
        self.bench.channel.publish(Announcement(text=self.bench.session.clean_text(text), level=level))

    def code_files(self, kind: str) -> tuple[list[CodeFile], list[str]]:
        """The user's Python files of this kind, then the trusted ones of the project; and any problems."""
        files, problems = [], []
        for path in files_in(self.bench.folders.config / kind, ".py"):
            try:
                files.append(CodeFile(path=path, text=read_text(path), source="custom"))
            except ConfigError as error:
                problems.append(str(error))
        if project := self._trust.approved:
            files += [
                CodeFile(path=p, text=text, source=project.source) for p, text in project.code(kind).items()
            ]
        return files, problems

    def _follow(self, signal: object) -> None:
        topics = (
            ("settings", "session") if self.STARTS_PROGRAMS else ("settings",)
        )  # a session opens at launch
        if isinstance(signal, Changed) and signal.topic in topics:
            task = asyncio.create_task(self.refresh())
            self._background.add(task)
            task.add_done_callback(self._background.discard)
