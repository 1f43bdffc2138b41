"""The race's user and model, for benchmarks of AMOS alone."""

import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).with_name("race")))
os.environ.setdefault("AMOS_BIN", str(Path(sys.executable).with_name("amos")))
import scenarios
import subjects
from provider import Provider


@contextmanager
def rig(files=()):
    """A `scenarios.Bench` whose home has seen one session. `files` are written in its project."""
    bench = scenarios.Bench(Random(1), 60, 0, 0)
    with Provider(bench.answer, 0) as provider, tempfile.TemporaryDirectory() as scratch:
        bench.launch = subjects.load()["amos"].prepare(Path(scratch), Path(scratch), provider.url)
        for name, text in dict(files).items():
            (path := bench.launch.cwd / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        scenarios.warm_up(bench)
        yield bench
