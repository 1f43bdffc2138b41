"""Which files exist to hold secrets, going by their paths, and finding those of a project."""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

MAX_FOLDERS_SEARCHED = 3000
_SETTINGS = r"(ya?ml|json|toml|ini|cfg|conf|properties|txt|xml|csv)"
_NAME = re.compile(
    r"\.env([._-].*)?|.*\.(env|pem|key|p12|pfx|jks|keystore|ppk|tfvars|tfvars\.json|tfstate|tfstate\.backup|kubeconfig)"
    r"|env\.(bak|backup|old|orig|save|local|prod|production)"
    r"|id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*|\.dev\.vars(\..*)?|kubeconfig|local\.settings\.json|\.?(credentials|secrets)"
    r"|\.(envrc|netrc|npmrc|pypirc|pgpass|git-credentials|htpasswd|my\.cnf|s3cfg|boto|vault-token|dockercfg)"
    rf"|(.*[._-])?(secrets?|credentials)([._-].*)?\.{_SETTINGS}|(.*[._-])?service[_-]?account(_?key|[._-].*)?\.json",
    re.IGNORECASE,
)
_TEMPLATE = re.compile(r"[._-](example|sample|template|tmpl|dist|schema)(\.|$)", re.IGNORECASE)
_FOLDER = re.compile(
    r"(^|/)(\.(ssh|gnupg|aws|kube|secrets|password-store)|\.config/(gh|gcloud|hub|rclone))(/|$)"
    r"|(^|/)\.docker/config\.json$|(^|/)\.(codex|composer)/auth\.json$|/secrets/[\w-]+(\.txt)?$"
)
_NOT_SEARCHED = {
    ".git",
    ".venv",
    ".tox",
    ".cache",
    "node_modules",
    "site-packages",
    "vendor",
    "target",
    "__pycache__",
}
# Some part of every such path matches this, so text without it names no secret file.
HINT = (
    r"\.(?:env|pem|key|tfvars|tfstate|dev\.vars|netrc|npmrc|pypirc|pgpass|htpasswd|my\.cnf|s3cfg|boto|vault-token"
    r"|docker|ssh/|aws/|kube/|gnupg/|config/|codex/|composer/|settings\.json)|[Ss]ecrets?[._/-]|[Cc]redentials"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)|env\.(?:ba|o|save|local|prod)|kubeconfig|[Aa]ccount[\w.-]{0,40}\.json"
)


def is_secret_path(path: str) -> bool:
    return is_secret_file_name(path.rpartition("/")[2]) or bool(_FOLDER.search(path))


def is_secret_file_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not is_template(name)


def is_template(name: str) -> bool:
    return bool(_TEMPLATE.search(name))


def secret_files_in(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in os.listdir(folder) if is_secret_file_name(name)]  # noqa: PTH208
    except OSError:
        return []


def find_secret_files(root: Path) -> list[Path]:
    """Those in and below `root`, and in the folders above it. It blocks.

    The search is breadth first, so that the limit on a huge tree skips only its deepest folders.
    """
    found = [path for parent in root.parents for path in secret_files_in(parent)]
    folders = [str(root)]
    for folder in islice(folders, MAX_FOLDERS_SEARCHED):
        all_secret = bool(_FOLDER.search(f"{folder}/name"))
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders += [entry.path] * (entry.name not in _NOT_SEARCHED)
                elif all_secret or (
                    not entry.name.endswith((".py", ".js", ".ts")) and is_secret_file_name(entry.name)
                ):
                    found.append(Path(entry.path))
    return found
