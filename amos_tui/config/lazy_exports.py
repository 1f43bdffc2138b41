"""Loading only the part of a package that is used.

Each SDK's `__init__` files import every type of its API, thousands of modules, only to export them again.
A package named here imports each such name when it is first asked for. The `amos` command alone does this:
a program that uses our Python API keeps its imports as they are. Any other version of an SDK is imported whole.
"""

import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

_SDKS = {"openai": ("3.77.0",), "anthropic": ("2.25.0",)}  # the versions that we have tested this with
_PACKAGES = re.compile(rf"({'|'.join(_SDKS)})(\.types(\..+)?)?")
_IMPORT = re.compile(r"^from (\.[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_NAME = re.compile(r"(\w+)(?: as (\w+))?")
_unfinished: dict[str, Callable[[], None]] = {}  # by package: what runs its real `__init__`


def defer_exports() -> None:
    """Make the SDKs that are imported from now on load their exports lazily."""
    sys.meta_path.insert(0, _Finder())


def stop_deferring() -> None:
    """Go back to normal imports, and run the SDKs' deferred `__init__` files.

    Call this before the user's own code runs in this process: it may use what an SDK's `__init__` sets up.
    """
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, _Finder)]
    for sdk in _SDKS:
        _finish(sdk)


def _finish(package: str) -> bool:
    if run := _unfinished.pop(package, None):
        run()
    return run is not None


class _Finder:
    def __init__(self) -> None:
        self._tested: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if _PACKAGES.fullmatch(name) else None
        if not (spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader)):
            return None
        if name in _SDKS:
            site = Path(spec.loader.path).parents[1]
            if any((site / f"{name}-{version}.dist-info").is_dir() for version in _SDKS[name]):
                self._tested.add(name)
        if name.partition(".")[0] in self._tested:
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, package: ModuleType) -> None:
        exports = {
            alias or name: (module, name)
            for module, names in _IMPORT.findall(self.get_data(self.path).decode())
            for name, alias in _NAME.findall(names)
        }

        def load(name: str) -> object:
            if name in exports:
                module, original = exports[name]
                setattr(package, name, getattr(import_module(module, self.name), original))
            elif name.startswith("__") and name != "__all__":
                raise AttributeError(name)
            elif find_spec(f"{self.name}.{name}"):
                import_module(f".{name}", self.name)
            elif not _finish(self.name):  # it may be made some other way
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            return getattr(package, name)

        _unfinished[self.name] = partial(super().exec_module, package)
        vars(package)["__getattr__"] = load
