"""Where keys come from: the owner-only file, a command, or an OAuth token endpoint."""

import re
import subprocess
from pathlib import Path

from amos_tui.config.files import edited_toml, read_toml, save_text
from amos_tui.config.network import advice_on, client_options
from amos_tui.config.sections.connectors import Connector
from amos_tui.config.vendors import origin
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.values import Value

KEY_SECONDS = 60


class StoredKey(Value):
    """An entry of keys.toml."""

    key: str
    address: str = ""  # where it may be sent; empty for one written by hand


def read_keys(path: Path) -> dict[str, StoredKey]:
    entries = read_toml(path) if path.exists() else {}
    return {
        name: StoredKey(key=str(entry.get("key", "")), address=str(entry.get("address", "")))
        if isinstance(entry, dict)
        else StoredKey(key=str(entry))
        for name, entry in entries.items()
    }


def write_key(path: Path, name: str, stored: StoredKey | None) -> None:
    entry = {"key": stored.key, "address": stored.address} if stored else None
    save_text(path, edited_toml(path, {(name,): entry}))


def checked_key(name: str, key: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"The key of {name} holds a character that no key has. Copy it again.")
    return key


def checked_variable(name: str) -> str:
    """Validate an environment variable's name.

    The error leaves it out, since it may be a key typed here by mistake.
    """
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}|[A-Za-z_][A-Za-z0-9_]{0,23}", name):
        raise ConfigError("Give the variable's name, such as WORK_KEY, and not the key itself.")
    return name


def run_key_command(name: str, command: str) -> str:
    try:
        done = subprocess.run(
            command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, timeout=KEY_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise ConfigError(f"The key command of {name} took over {KEY_SECONDS} s.") from None
    if done.returncode or not done.stdout.strip():
        raise ConfigError(
            f"The key command of {name} gave no key (exit {done.returncode}). Try it in a shell: "
            f"/connector info {name} shows it."
        )
    return done.stdout.decode(errors="replace").strip()


def fetch_token(name: str, connector: Connector, secret: str) -> str:
    """Get an access token with OAuth's client-credentials grant."""
    import httpx

    url = connector.token_url or ""
    form = {"grant_type": "client_credentials"} | ({"scope": connector.scope} if connector.scope else {})
    advice = f"Check the client and its secret with /connector edit {name}."
    try:
        reply = httpx.post(
            url,
            data=form,
            auth=(connector.client_id or "", secret),
            timeout=KEY_SECONDS,
            **client_options(url),
        )
        if not reply.is_success:
            raise ConfigError(f"{origin(url)} gave no token: it answered {reply.status_code}. {advice}")
        return str(reply.json()["access_token"])
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        advice = advice_on(error, url) or "Check token_url."
        raise ConfigError(f"Cannot reach {origin(url)} for a token ({error}). {advice}") from None
    except (ValueError, KeyError, TypeError):
        raise ConfigError(f"{origin(url)} answered without an access_token. Check token_url.") from None
