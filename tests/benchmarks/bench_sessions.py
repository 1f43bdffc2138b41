"""Key echo and memory with 8 sessions streaming in one AMOS, beside one session and 8 processes."""

import time
from contextlib import ExitStack
from statistics import median

from tests.benchmarks.raced import rig

SESSIONS, RATE, ROUNDS = 8, 100, 3


def streaming(bench):
    bench.arrival(bench.ask(RATE * 60, rate=RATE))


def in_one_process(bench, sessions):
    with bench.warm() as term:
        streaming(bench)
        for number in range(2, sessions + 1):
            opened = term.watch("Another session is open")
            term.send("\x1bn")
            opened.wait(20) if number == 2 else time.sleep(0.5)
            streaming(bench)
        time.sleep(3)
        before = term.cpu()
        bench.record_echo("", bench.type_keys(80, 0.125))
        figures = bench.metrics[" echo p95 ms"], term.memory()[1], term.cpu() - before
        switches = []
        for number in range(1, sessions):
            shown = term.watch(f"AMOS  {bench.turns[number - sessions - 1].prompt}")
            sent = term.send(f"\x1b{number}")
            switches.append((shown.wait(20) - sent) * 1000)
            time.sleep(0.3)
        return *figures, median(switches or [0])


def in_processes(bench):
    with ExitStack() as stack:
        terminals = []
        for _ in range(SESSIONS):
            terminals.append(stack.enter_context(bench.warm()))
            streaming(bench)
        time.sleep(10)
        return sum(term.memory()[1] for term in terminals)


with rig() as bench:
    rounds = [[in_one_process(bench, sessions) for sessions in (1, SESSIONS)] for _ in range(ROUNDS)]
    for sessions, runs in zip((1, SESSIONS), zip(*rounds, strict=True), strict=True):
        echo, memory, cpu, switch = map(median, zip(*runs, strict=True))
        print(
            f"{sessions} streaming: key echo p95 {echo:.1f} ms, PSS {memory:.0f} MiB, CPU {cpu:.1f} s in 10 s"
        )
    print(f"switching among them: {switch:.0f} ms")
    print(f"{SESSIONS} processes: PSS {in_processes(bench):.0f} MiB")
