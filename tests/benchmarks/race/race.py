# /// script
# requires-python = ">=3.11"
# dependencies = ["pyte==0.8.2", "psutil>=6"]
# ///
"""Race terminal agents through the same scenarios, and print medians and ratios to the first."""

from __future__ import annotations

import argparse
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import psutil
import subjects
from provider import Provider
from scenarios import MEASURED_IN, SCENARIOS, Bench, warm_up

Json = dict[str, Any]
PORT = 8765  # always free: each trial has a network of its own


def isolated(*command: str) -> list[str]:
    """`command` in a fresh network namespace, and as process 1 so that nothing outlives it."""
    user = ["--map-root-user"] if os.geteuid() else []
    return ["unshare", *user, "--net", "--pid", "--kill-child", "--mount-proc", *command]


def isolate() -> None:
    """Start this script again as `isolated` does, unless it is so already, and bring loopback up."""
    if os.getpid() != 1:
        os.execvp("unshare", isolated(sys.executable, *sys.argv))
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def foreign_cpu() -> float:
    """CPU seconds that the machine has spent, or had stolen, on anything but this race."""
    times = psutil.cpu_times()
    return times.user + times.nice + times.system + times.steal - sum(os.times()[:4])


def run_inside(job: Json) -> Json:
    """One trial: the provider, the terminal and the product."""
    if os.getpid() != 1:
        sys.exit("refusing to run outside the namespaces")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("refusing to run: this network has more than loopback")
    rng = Random(f"{job['seed']} {job['scenario']} {job['repeat']}")
    bench = Bench(rng, job["patience"], job["turns"], job["long_seconds"])
    error, began = None, time.monotonic()
    with Provider(bench.answer, PORT) as provider:
        subject = subjects.load()[job["subject"]]
        bench.launch = subject.prepare(Path(job["scratch"]), Path(job["peers"]), provider.url)
        try:
            SCENARIOS.get(job["scenario"], warm_up)(bench)
        except OSError as failure:  # includes TimeoutError
            error = str(failure)
    return {
        "metrics": bench.metrics,
        "error": error,
        "screen": bench.term.text,
        "side_requests": len(provider.requests) - sum(bool(turn.request) for turn in bench.turns),
        "seconds": time.monotonic() - began,
        "rig_cpu_seconds": time.process_time(),
        "rig_backlog_seconds": bench.backlog,
    }


def run_trial(args: argparse.Namespace, root: Path, name: str, scenario: str, repeat: int) -> Json:
    """Each trial starts from a copy of what the warm-up left, at the same path."""
    scratch, warmed = root / name, root / f"{name}.warmed"
    if warmed.exists():
        shutil.copytree(warmed, scratch, symlinks=True)
    trial: Json = {"subject": name, "scenario": scenario, "repeat": repeat}
    job = trial | {key: getattr(args, key) for key in ("seed", "patience", "turns", "long_seconds")}
    job |= {"scratch": str(scratch), "peers": str(args.peers.resolve())}
    command = isolated(sys.executable, __file__, "--inside", json.dumps(job))
    limit = 6 * args.patience + 60 + (args.long_seconds if scenario == "long" else 0)
    trial["load"], began, foreign = os.getloadavg()[0], time.monotonic(), foreign_cpu()
    try:
        trial |= json.loads(subprocess.check_output(command, timeout=limit))
    except subprocess.SubprocessError as failure:
        trial |= {"metrics": {}, "error": f"trial aborted: {type(failure).__name__}"}
    trial["foreign_cores"] = (foreign_cpu() - foreign) / (time.monotonic() - began)
    screen = trial.pop("screen", "")
    if args.screens and (scenario == "warm-up" or trial["error"]):
        args.screens.mkdir(parents=True, exist_ok=True)
        stem = f"{name}-{scenario}-{repeat}-failed" if trial["error"] else name
        (args.screens / f"{stem}.txt").write_text(screen + "\n")
    if scratch.exists():
        shutil.rmtree(scratch) if warmed.exists() else scratch.rename(warmed)
    print(f"{name} {scenario} {repeat}: {trial['error'] or 'ok'}", file=sys.stderr)
    return trial


def table(trials: list[Json]) -> str:
    """Markdown: the median of each figure, and its ratio to the first subject's."""
    names = list(dict.fromkeys(trial["subject"] for trial in trials))
    lines = ["| figure | " + " | ".join(names) + " |", "|---" * (len(names) + 1) + "|"]
    for scenario in SCENARIOS:
        group = [trial for trial in trials if trial["scenario"] == scenario]
        for metric in dict.fromkeys(key for trial in group for key in trial["metrics"]):
            cells, base = [], None
            for name in names:
                runs = [trial["metrics"] for trial in group if trial["subject"] == name]
                values = [run[metric] for run in runs if metric in run]
                if not values:
                    cells.append("failed" if runs else "not run")
                elif metric.endswith("?"):
                    cells.append(f"{sum(values)}/{len(values)}")
                else:
                    value = median(values)
                    cell = f"{value:.0f}" if value >= 20 else f"{value:.1f}"
                    cell += f" ({value / base:.2f}x)" if base and base > 0 else ""
                    cell += f" [{len(values)} of {len(runs)} runs]" if len(values) < len(runs) else ""
                    cells.append(cell)
                    base = value if name == names[0] else base
            lines.append(f"| {metric} | " + " | ".join(cells) + " |")
    failures = [f"- {t['subject']} {t['scenario']} {t['repeat']}: {t['error']}" for t in trials if t["error"]]
    return "\n".join(lines + ["", "Failures:"] * bool(failures) + failures)


def main() -> None:
    if sys.argv[1:2] == ["--inside"]:
        return print(json.dumps(run_inside(json.loads(sys.argv[2]))))
    known = subjects.load()
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("subjects", nargs="+", choices=list(known), metavar="SUBJECT", help=", ".join(known))
    add("--only", action="append", choices=[*SCENARIOS, *MEASURED_IN], help="may be repeated")
    add("--repeats", type=int, default=3)
    add("--seed", type=int, default=secrets.randbelow(10**6), help="default: a new one")
    add("--turns", type=int, default=150, help="length of the long session")
    add("--long-seconds", type=float, default=600, help="limit for building the long session")
    add("--patience", type=float, default=60, help="limit for any one wait, in seconds")
    add("--peers", type=Path, default=Path("peers"), help="where peers are installed")
    add("--install", action="store_true", help="install the subjects there, and stop")
    add("--json", type=Path, metavar="FILE", help="write every trial here")
    add("--screens", type=Path, metavar="DIR", help="save main screens, and those of failures")
    args = parser.parse_args()
    if not 0 < args.turns < 10_000:
        parser.error("--turns must be between 1 and 9999")

    if args.install:
        args.peers.mkdir(parents=True, exist_ok=True)
        for name in args.subjects:
            subprocess.run(known[name].install, shell=True, cwd=args.peers, check=True, timeout=900)
        return
    if subprocess.run(isolated("true"), check=False, timeout=30).returncode:
        sys.exit("cannot create the namespaces, and the rig never runs a product without them")

    wanted = {MEASURED_IN.get(name, name) for name in args.only or SCENARIOS}
    trials: list[Json] = []
    report = {
        "settings": {key: getattr(args, key) for key in ("seed", "repeats", "turns", "patience")},
        "versions": {name: known[name].version for name in args.subjects},
        "cores": os.cpu_count(),
        "trials": trials,
    }
    with tempfile.TemporaryDirectory(prefix="race-") as folder:

        def run(name: str, scenario: str, repeat: int) -> bool:
            trials.append(run_trial(args, Path(folder), name, scenario, repeat))
            if args.json:
                args.json.write_text(json.dumps(report, indent=1) + "\n")
            return not trials[-1]["error"]

        working = [name for name in dict.fromkeys(args.subjects) if run(name, "warm-up", 0)]
        for repeat in range(args.repeats if working else 0):
            shift = repeat % len(working)  # a different subject goes first each time
            for scenario in (name for name in SCENARIOS if name in wanted):
                for name in working[shift:] + working[:shift]:
                    run(name, scenario, repeat)
    loads = [trial["load"] for trial in trials]
    print(f"seed {args.seed}, {args.repeats} repeats, load {min(loads):.1f} to {max(loads):.1f}\n")
    print(table(trials))
    sys.exit(any(trial["error"] for trial in trials))


if __name__ == "__main__":
    main()
