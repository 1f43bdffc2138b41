"""The commands that plainly cannot work in the sandbox, so that they ask at once and do not fail first."""

import re
from collections.abc import Sequence
from pathlib import Path

from amos_tui.tools.shell.destructive import git_parts, rewrites_history

_INSTALLS = re.compile(
    r"(pip[\d.]*|pipx|uv pip|uv tool|uv python|gem|conda|mamba|micromamba)"
    r" (install|uninstall|download|upgrade|create)\b"
    r"|(uv )?venv .*--clear"
    r"|uv (add|sync|lock)\b|uvx |yarn$|(npm|pnpm|yarn|bun) (i|install|ci|add|update|upgrade|create|dlx)( |$)"
    r"|(poetry|pdm|bundle|composer|pipenv) (install|add|update|lock|require)\b|cargo (install|add|update|fetch)\b"
    r"|go (get|install|mod (download|tidy))\b|(apt|apt-get|dnf|yum|apk|brew|rustup)"
    r" (install|add|update|upgrade|remove)\b|pacman -[SR]|pre-commit (install|autoupdate)\b"
)
_NETWORK = re.compile(
    r"(curl|wget|ssh|scp|sftp|ping|dig|nslookup|gh|glab|aws|gcloud|az|kubectl|psql|mysql|redis-cli|mongosh) "
    r"|(npm|pnpm|yarn|cargo|uv|poetry|twine) (publish|upload|login|audit|view|outdated|search)\b"
    r"|terraform (init|plan|apply|destroy)\b|rsync .*\w:"
)
_SERVES = re.compile(
    r"(npm|pnpm|yarn|bun)( run)? (dev|serve|preview|storybook)\b|(npm|pnpm|yarn) start\b|vite( dev| preview|$| -)"
    r"|(next|nuxt|astro|wrangler|fastapi) (dev|start)\b"
    r"|(http\.server|http-server|uvicorn|gunicorn|jupyter (lab|notebook))\b"
    r"|(flask|streamlit)( .*)? run\b|(python\S* )?\S*manage\.py runserver\b"
    r"|(mkdocs|hugo|jekyll|rails|ng) (serve|server|s)\b|php -S"
)
_SEES_PROCESSES = re.compile(r"(ps|top|pgrep|pkill|kill|killall|lsof|ss|netstat|fuser)( |$)")
_USES_THE_SYSTEM = re.compile(
    r"(sudo|doas|su|docker|docker-compose|podman|systemctl|service|journalctl|launchctl|crontab|open|xdg-open) "
)
_NEEDS_NOTHING = {"--version", "--help", "--offline"}
_LOOPBACK = re.compile(r"\b(localhost|127\.0\.0\.1|0\.0\.0\.0)\b|\[::1\]")
_GIT_REMOTE = ("push", "pull", "fetch", "ls-remote")
_GIT_SETTINGS = {
    "remote": "add|remove|rm|rename|set-.*",
    "worktree": "add|move",
    "branch": "-u|--set-upstream.*|-m",
}
_GIT_WRITES = (
    "add am apply bisect branch checkout cherry-pick commit merge mv notes"
    " reset restore revert rm stash switch tag"
)


def what_more(commands: Sequence[Sequence[str]], *, starts_its_own: bool) -> list[str]:
    """Why these commands of one line need more than the sandbox gives, as phrases that follow "it".

    `starts_its_own`: the line puts something in the background, which its other commands may talk to or stop.
    """
    lines = [_plain(words) for words in commands if _NEEDS_NOTHING.isdisjoint(words)]
    own = [line for line in lines if starts_its_own and _NETWORK.match(line) and _LOOPBACK.search(line)]
    found = {
        "installs software": any(map(_INSTALLS.match, lines)),
        "needs the network": any(_NETWORK.match(line) and line not in own for line in lines)
        or any(map(_talks_to_remote, commands)),
        "starts a server, which nothing could reach in the sandbox": not own
        and any(map(_SERVES.match, lines)),
        "works on other processes": not starts_its_own and any(map(_SEES_PROCESSES.match, lines)),
        "uses the system's services": any(map(_USES_THE_SYSTEM.match, lines)),
    }
    return [reason for reason, holds in found.items() if holds]


def what_more_of_git(words: Sequence[str], folder: Path) -> str:
    """The same for a command in the user's repository, or ""."""
    subcommand, arguments = git_parts(words)
    if rewrites_history(words, folder):
        return "discards or rewrites git history, which undo cannot bring back"
    operands = [word for word in arguments if not word.startswith("-")]
    reads = operands[:1] in (["get"], ["list"]) or any(word.startswith("--get") for word in arguments)
    configures = subcommand == "config" and not reads and (len(operands) > 1 or "--unset" in arguments)
    if configures or any(re.fullmatch(_GIT_SETTINGS.get(subcommand, "(?!)"), word) for word in arguments):
        return "changes git's settings"
    return ""


def serves_or_watches(words: Sequence[str]) -> bool:
    return bool(_SERVES.match(line := _plain(words)) or re.search(r"\b(watch\w*|nodemon)\b|tail -[fF]", line))


def writes_to_git(words: Sequence[str]) -> bool:
    return git_parts(words)[0] in _GIT_WRITES.split()


def _talks_to_remote(words: Sequence[str]) -> bool:
    subcommand, arguments = git_parts(words)
    fetches_modules = subcommand == "submodule" and not {"add", "update"}.isdisjoint(arguments)
    return (
        subcommand in _GIT_REMOTE or fetches_modules or (subcommand == "clone" and ":" in "".join(arguments))
    )


def _plain(words: Sequence[str]) -> str:
    """A command as one short line, without its program's folder or a launcher such as `python -m`."""
    line = " ".join([Path(words[0]).name, *(word[:200] for word in words[1:12])])
    return re.sub(r"^((uv|poetry) run |npx (-y )?|bundle exec )?(python[\d.]* -m )?", "", line)
