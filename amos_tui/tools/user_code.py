"""Loading a Python file of the user's."""

import sys
import traceback
from hashlib import sha256
from pathlib import Path
from types import CodeType, ModuleType

from amos_tui.config.lazy_exports import stop_deferring
from amos_tui.schema.errors import ConfigError


def load_module(path: Path, source: str | bytes | CodeType | None = None) -> ModuleType:
    """Run the file afresh, in this process. Give `source` to run approved text, whatever is on disk now.

    Raises ConfigError, which names the file and the line."""
    try:
        source = path.read_bytes() if source is None else source
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    stop_deferring()
    module = ModuleType(f"amos_user_{sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look up annotations there
    try:
        code = source if isinstance(source, CodeType) else compile(source, path, "exec", dont_inherit=True)
        exec(code, vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[module.__name__]
        raise ConfigError(describe_failure(path, error)) from error
    return module


def describe_failure(path: Path, error: BaseException) -> str:
    """What went wrong in the user's file, and on which of its lines."""
    if isinstance(error, SyntaxError) and error.filename == str(path):
        line, message = error.lineno, error.msg
    else:
        frames = traceback.extract_tb(error.__traceback__)
        line, message = (
            next((f.lineno for f in reversed(frames) if f.filename == str(path)), None),
            str(error),
        )
    return f"{path}{f', line {line}' if line else ''}: {type(error).__name__}: {message}"
