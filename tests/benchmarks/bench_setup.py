"""What 150 skills and 150 commands add to the screen's start, and to the time from Enter to the request."""

from statistics import median

from tests.benchmarks.raced import rig

COUNT, ROUNDS, PROMPTS = 150, 9, 12
FILES = {}
for n in range(COUNT):
    about = f"description: Use this when the task is about thing {n}, or its many relatives and friends.\n"
    more = "allowed-tools: [Read, Grep]\nmetadata:\n  version: 1\n" * (n % 3 == 0)
    FILES[f".claude/skills/s{n}/SKILL.md"] = f"---\nname: s{n}\n{about}{more}---\n" + "Body text. " * 300
    FILES[f".claude/commands/c{n}.md"] = f"---\ndescription: Do {n}\n---\n" + "Do it $ARGUMENTS. " * 50


def launch(bench):
    with bench.running() as term:
        echo = bench.probe() - term.spawned
    with bench.running() as term:
        reply, delays = bench.first_turn().end.wait(0) - term.spawned, []
        for _ in range(PROMPTS):
            term.settle(5, window=0.2)
            (turn := bench.ask(20)).end.wait(60)
            delays.append(bench.arrival(turn).arrived - turn.entered)
    return echo, reply, median(delays)


with rig() as bare, rig(FILES) as full:
    rounds = [(launch(bare), launch(full)) for _ in range(ROUNDS)]
for index, name in enumerate(("start to echo", "start to first reply", "Enter to request")):
    without, with_them = (median(pair[side][index] for pair in rounds) * 1000 for side in (0, 1))
    print(f"{name}: {without:.1f} ms, and {with_them:.1f} ms with them ({with_them / without - 1:+.0%})")
