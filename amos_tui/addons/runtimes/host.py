"""--runtime-host: a runtime from a Python file of the user's."""

from collections.abc import Collection
from pathlib import Path

from amos_tui.harness.driver import Definition
from amos_tui.schema.errors import ConfigError
from amos_tui.tools.user_code import describe_failure, load_module


def load_host(path: Path, data_folder: Path, taken: Collection[str]) -> Definition:
    factory = getattr(load_module(path), "runtime", None)
    if not callable(factory):
        raise ConfigError(f"{path} must define runtime(data_folder), which returns a Definition.")
    try:
        definition = factory(data_folder)
    except Exception as error:
        raise ConfigError(describe_failure(path, error)) from error
    if not isinstance(definition, Definition):
        raise ConfigError(f"runtime() in {path} must return an amos_tui.harness.driver.Definition.")
    if definition.name in taken:
        raise ConfigError(
            f"{path}: there is a runtime called {definition.name} already. Choose another name."
        )
    return definition
