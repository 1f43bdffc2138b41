"""A connector's extra headers, whose values may come from the environment."""

import os
import re
from collections.abc import Iterator

from amos_tui.config.sections.connectors import Connector
from amos_tui.masking.names import is_secret_name
from amos_tui.schema.errors import ConfigError

_VARIABLE = re.compile(r"\$\{(\w+)\}")


def filled_headers(name: str, connector: Connector) -> dict[str, str]:
    """The headers to send. No error repeats a value, which may be a key."""
    for header, given in connector.headers.items():
        if missing := [variable for variable in _VARIABLE.findall(given) if not os.environ.get(variable)]:
            raise ConfigError(
                f"The header {header} of the connector {name} needs {missing[0]}, which is not set."
            )
        if not (
            re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", header, re.ASCII) and re.fullmatch("[ -~]*", _filled(given))
        ):
            raise ConfigError(f"A header of the connector {name} holds a character that no header may have.")
    return {header: _filled(given) for header, given in connector.headers.items()}


def credentials_in_headers(connector: Connector) -> Iterator[tuple[str, str]]:
    for header, given in connector.headers.items():
        if is_secret_name(header):
            yield header, _filled(given).rpartition(" ")[2]  # without its scheme


def key_variables_in_headers(connector: Connector) -> list[str]:
    secret = (given for header, given in connector.headers.items() if is_secret_name(header))
    return _VARIABLE.findall(" ".join(secret))


def _filled(given: str) -> str:
    return _VARIABLE.sub(lambda found: os.environ.get(found[1], "").strip(), given).strip()
