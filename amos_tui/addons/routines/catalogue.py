"""Finding routine files, and the values and code that a routine starts with."""

from pathlib import Path

from amos_tui.addons.routines.plan import Plan
from amos_tui.addons.routines.verifying import callback_of
from amos_tui.config.files import read_text
from amos_tui.project.places import checked, files_in, repository_root
from amos_tui.project.snapshot import own_folder, project_root
from amos_tui.schema.discovery import shipped
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.tools.custom.child import CodeFile
from amos_tui.tools.workspace import Workspace


class Catalogue:
    """Finds and reads routine files: the project's, the shipped ones and the user's own."""

    def __init__(self, config_folder: Path, workspace: Workspace) -> None:
        self._workspace, self._root = workspace, project_root(workspace)
        self._project = own_folder(self._root, workspace)
        self.own_folder = config_folder / "routines"

    def files(self) -> dict[str, Path]:
        """Every routine file, by name.

        The user's and the shipped ones override the project's, so a project cannot change what a known name
        does.
        """
        project = [self._project / "routines"] if self._project else []
        folders = [*project, shipped("data", "routines"), self.own_folder]
        return {path.stem.lower(): path for folder in folders for path in files_in(folder, ".toml")}

    def find(self, name: str) -> Path:
        if "/" in name or name.lower().endswith(".toml"):
            return self._workspace.root / Path(name).expanduser()
        if not (path := (files := self.files()).get(name.lower())):
            raise UsageError(
                f"There is no routine {name}. Give a file's path, or one of: {', '.join(files)}."
            )
        return path

    def read(self, path: Path) -> str:
        if self._project and path.is_relative_to(self._project):
            checked(path, self._workspace, repository_root(self._root) or self._root)
        return read_text(path)

    def callbacks(self, plan: Plan) -> dict[str, str]:
        """The text of each Python file that the routine names. None of it runs here."""
        texts: dict[str, str] = {}
        for verifier in plan.routine.verifiers:
            if verifier.callback:
                path, function = callback_of(verifier, plan.path)
                try:
                    text = texts[str(path)] = texts.get(str(path)) or self.read(path)
                    if function not in CodeFile(path=path, text=text, source="routine").functions():
                        raise ConfigError(f"{path} defines no function {function}.")
                except ConfigError as error:
                    raise ConfigError(f"{plan.path}: verify.callback: {error}") from None
        return texts


def check_params(plan: Plan, given: dict[str, str]) -> None:
    params = plan.routine.params
    if unknown := [name for name in given if name not in params]:
        raise UsageError(
            f"{plan.path} has no parameter {unknown[0]}. It takes: {', '.join(params) or 'none'}."
        )
    for name, param in params.items():
        if param.default is None and name not in given:
            raise UsageError(f"{plan.path} needs {name}=VALUE. {param.description}".strip())
