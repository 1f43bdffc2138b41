import pytest

from tests.parallel.scripts import Scripts
from tests.support.trees import commit_all, git, put


@pytest.fixture
def model(server):
    return Scripts(server)


@pytest.fixture
def project(work):
    """The workspace as a repository, with an ignored `.env`."""
    put(work, {"a.txt": "one\n", "b.txt": "bee\n", ".gitignore": ".env\nbuild/\n"})
    commit_all(work)
    for words in (
        ["branch", "-M", "main"],
        ["config", "user.name", "T"],
        ["config", "user.email", "t@example.com"],
    ):
        git(work, *words)
    put(work, {".env": "DB_PASSWORD=hunter2\n"})
    return work
