"""Random commands and the user's own edits, then a rewind and a redo: the trees must be exact."""

import random
import subprocess

import pytest

from amos_tui.commands.registry import execute
from tests.support.tooling import use
from tests.support.trees import commit_all, put, tree

NAMES = ["a", "b", "d", "d/a", "d/e", "d/e/f", "g/h", "'s p'"]
OPERATIONS = [
    "echo {n} >> {x}",
    "printf '\\0{n}' > {x}",
    ": > {x}",
    "rm -rf {x}",
    "mv {x} {y}",
    "cp -r {x} {y}",
    "mkdir -p {x}",
    "chmod 7{m} {x}",
    "rm -rf {x}; ln -s missing{n} {x}",
    "ln -sfr {x} {y}",
    "sed -i s/1/{n}/ {x}",
]


def script(chance, prefix=""):
    return "; ".join(
        chance.choice(OPERATIONS).format(
            x=prefix + chance.choice(NAMES),
            y=prefix + chance.choice(NAMES),
            n=chance.randrange(100),
            m=chance.choice(["00", "44", "55"]),
        )
        for _ in range(chance.randint(1, 6))
    )


@pytest.mark.parametrize("seed", range(16))
async def test_the_trees_are_exact(open_bench, server, work, seed):
    chance = random.Random(seed)
    put(
        work,
        {
            f"{owner}/{name}": f"1 {name}\n"
            for owner in ("ours", "mine")
            for name in ("a", "b", "d/a", "d/e/f")
        },
    )
    if seed % 2:
        commit_all(work)
    bench, trees = await open_bench(mode="auto"), []
    for _ in range(4):
        trees.append(tree(work / "ours"))
        await use(bench, server, "bash", command=f"cd ours; {script(chance)}")
        subprocess.run(["bash", "-c", script(chance)], cwd=work / "mine", capture_output=True, check=False)
    final, mine, back = tree(work), tree(work / "mine"), chance.randint(1, 4)
    await execute(bench, f"/rewind {back} {chance.choice(['files', 'both'])} --yes")
    assert tree(work / "ours") == trees[-back] and tree(work / "mine") == mine
    await execute(bench, "/redo --yes")
    assert tree(work) == final
