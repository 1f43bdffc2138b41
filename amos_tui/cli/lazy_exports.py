"""Loading only the part of a package that is used.

Each SDK's `__init__` files import every type of its API, thousands of modules, only to export them again.
A package named here imports each such name when it is first asked for. The `amos` command alone does this:
a program that uses our Python API keeps its imports as they are.
"""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import ModuleType

_PACKAGES = re.compile(r"(openai|anthropic)(\.types(\..+)?)?")
_IMPORT = re.compile(r"^from (\.[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_NAME = re.compile(r"(\w+)(?: as (\w+))?")


def defer_exports() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if _PACKAGES.fullmatch(name) else None
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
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
            else:  # it is made some other way, so the real `__init__` has to run
                del package.__getattr__
                SourceFileLoader.exec_module(self, package)
            return getattr(package, name)

        vars(package)["__getattr__"] = load
