"""Known secrets, and their masks. Everything stored or sent passes through here."""

import io
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

MIN_LENGTH = 8  # anything shorter is a placeholder, and would mask ordinary words
MAX_ENV_FILE_BYTES = 1_000_000
MAX_FOLDERS_SEARCHED = 3000
_OTHERS_CODE = ("node_modules", "site-packages", "vendor", "target", "__pycache__")
_SECRET_NAME = re.compile(r"KEY|SECRET|TOKEN|PASS|PWD|CREDENTIAL|AUTH(?!OR)|PRIVATE|SALT|DSN", re.IGNORECASE)
_CREDENTIAL_VARIABLE = re.compile(
    r"(KEY|SECRET|TOKEN|PASS(WORD|WD|PHRASE)?|_PWD|CREDENTIALS?)(_BASE|_?\d+)?$", re.I
)
_PLAIN_NAME = re.compile(r"_(URL|URI|HOST|PATH|FILE|DIR|NAME|USER|DOMAIN|ENDPOINT|TYPE|TTL)$", re.IGNORECASE)
_PLAIN_WORD = re.compile(r"[a-z]{1,12}")  # such as "anything", for a server that wants no key
_PLACEHOLDER = re.compile(
    _PLAIN_WORD.pattern + r"|(?i:your[-_ ].*|<.*>|\$[{(].*[})]|\$[a-z_]+|change[-_]?me)"
)
_RANDOM_LOOKING = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[\w+=-]{24,}|(sk|pk|ghp|xox\w)[-_][\w-]{12,}")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^@\s]+)@")
# What dotenv passes over, and `cat` would still show: a line after a stray quote, in a comment, or for another shell.
_LOOSE_SETTING = re.compile(
    r"""(?m)^[ \t#]*+(?:(?:export|set) ++)?(\w++)[ \t]*+[=:][ \t]*+"""
    r"""("[^"\n]*+"|'[^'\n]*+'|[^\s"']++)[ \t]*+(?:#.*)?$"""
)
_ENV_FILE_NAMED = re.compile(rb"\.env(?<!process\.env)(?<!meta\.env)(rc)?\b")
ENV_TEMPLATES = (".example", ".sample", ".template", ".dist")


class Secrets:
    """The secrets known so far, each with the mask that replaces it in text."""

    def __init__(self) -> None:
        self._masks: dict[str, str] = {}  # longest secret first, as one may contain another
        self._variables: set[str] = set()
        self._env_files: dict[Path, int] = {}

    def add(self, name: str, secret: str) -> None:
        self._learn([(name, secret)])

    def _learn(self, named: Iterable[tuple[str, str]]) -> None:
        new: dict[str, str] = {}
        for name, given in named:
            secret = given.strip()
            if len(secret) >= MIN_LENGTH and secret not in self._masks and not _PLAIN_WORD.fullmatch(secret):
                for form in (secret, json.dumps(secret, ensure_ascii=False)[1:-1]):
                    new.setdefault(form, f"[masked:{name}]")
        if new:
            self._masks = dict(sorted((new | self._masks).items(), key=lambda entry: -len(entry[0])))

    def add_variable(self, variable: str) -> None:
        """Mask a variable's value, and leave it out of the environment of the programs that we start."""
        self._variables.add(variable)
        self.add(variable, os.environ.get(variable, ""))

    def add_environment(self) -> None:
        """Mask the environment's credentials that are not ours, such as GITHUB_TOKEN.

        Commands still get them, and the output of `env` shows masks.
        """
        for name, setting in os.environ.items():
            if _URL_PASSWORD.search(setting) or (
                _CREDENTIAL_VARIABLE.search(name) and not Path(setting).is_absolute()
            ):
                self.add_if_secret(name, setting)

    def add_env_files(self, folder: Path) -> None:
        """Mask the secrets of the .env files in `folder`, and of those seen before.

        It is cheap to repeat: only a changed file is read again.
        """
        for path in {*filter(is_env_file, folder.glob("*.env*")), *self._env_files}:
            self.add_env_file(path)

    def add_after_action(self, root: Path, *texts: str | bytes) -> None:
        """Mask the secrets of any .env file that an action has written or shown.

        The whole tree is searched again only if the action's arguments or output, `texts`, name such a file.
        """
        self.add_env_files(root)
        if any(
            _ENV_FILE_NAMED.search(t if isinstance(t, bytes) else t.encode(errors="replace")) for t in texts
        ):
            self.add_env_tree(root)

    def add_env_tree(self, root: Path) -> None:
        """Mask the secrets of every .env file under `root`."""
        for path in find_env_files(root):
            self.add_env_file(path)

    def add_env_file(self, path: Path) -> None:
        try:
            stat = path.stat()
            unchanged = self._env_files.get(path) == stat.st_mtime_ns
            if unchanged or path.suffix in ENV_TEMPLATES or not path.is_file():
                return
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                text = file.read(MAX_ENV_FILE_BYTES)
        except OSError:
            return  # what we cannot read, our tools cannot leak
        from dotenv.parser import parse_stream  # few workspaces need it

        self._env_files[path] = stat.st_mtime_ns
        settings = [(binding.key, binding.value) for binding in parse_stream(io.StringIO(text))]
        settings += [(found[1], found[2].strip("\"'")) for found in _LOOSE_SETTING.finditer(text)]
        self._learn(
            (name, secret)
            for name, setting in settings
            if name and setting and (secret := _secret_part(name, setting))
        )

    def add_if_secret(self, name: str, setting: str) -> None:
        """Mask a variable's or header's value if its name or its form suggests a credential."""
        if secret := _secret_part(name, setting):
            self.add(name, secret)

    def mask(self, text: str) -> str:
        for secret, mask in self._masks.items():
            text = text.replace(secret, mask)
        return text

    def mask_bytes(self, data: bytes) -> bytes:
        for secret, mask in self._masks.items():
            data = data.replace(secret.encode(errors="replace"), mask.encode())
        return data

    def mask_in(self, text: str) -> str | None:
        """One of our masks that `text` holds, if any."""
        return next((mask for mask in self._masks.values() if mask in text), None)

    def child_environment(self) -> dict[str, str]:
        return {name: setting for name, setting in os.environ.items() if name not in self._variables}


def is_env_file(path: Path) -> bool:
    return path.name in (".env", ".envrc") or path.name.startswith(".env.") or path.suffix == ".env"


def find_env_files(root: Path) -> list[Path]:
    """Find the .env files under `root`.

    The search is breadth first, so that the limit on a huge tree skips only its deepest folders.
    """
    found, folders = [], [root]
    for folder in islice(folders, MAX_FOLDERS_SEARCHED):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if entry.name[0] != "." and entry.name not in _OTHERS_CODE:
                        folders.append(Path(entry.path))
                elif ".env" in entry.name and is_env_file(path := Path(entry.path)):
                    found.append(path)
    return found


def _secret_part(name: str, setting: str) -> str | None:
    if found := _URL_PASSWORD.search(setting):
        setting = (
            found[1] if len(found[1]) >= MIN_LENGTH and not _PLACEHOLDER.fullmatch(found[1]) else found[0]
        )
    elif not (_SECRET_NAME.search(name) and not _PLAIN_NAME.search(name)) and not _RANDOM_LOOKING.fullmatch(
        setting
    ):
        return None
    return None if _PLACEHOLDER.fullmatch(setting) else setting
