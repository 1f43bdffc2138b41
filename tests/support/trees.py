"""Making and comparing trees of files."""

import os
import stat
import subprocess


def put(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(os.fsencode(content))


def git(root, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(
        ["git", *identity, *words], cwd=root, check=True, capture_output=True, text=True
    ).stdout


def commit_all(root):
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "start", "--allow-empty"]):
        git(root, *words)


def tree(root, *, with_git=False):
    """Every path with its mode and its content."""
    found = {}
    for folder, below, names in os.walk(root):
        below[:] = [name for name in below if with_git or name != ".git"]
        for path in (root / folder / name for name in (*below, *names)):
            mode = path.lstat().st_mode
            content = (
                str(path.readlink())
                if stat.S_ISLNK(mode)
                else path.read_bytes()
                if stat.S_ISREG(mode)
                else None
            )
            found[str(path.relative_to(root))] = oct(mode), content
    return found
