"""Times `esterel verify` on generated programs, and on every output of the given ones beside ABC's `pdr`.

    python benchmarks/verification.py [FILES]

ABC works on the BLIF of Esterel v5, which $ESTEREL must name. There every data test and counter is a free input.
"""

import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import esterel  # noqa: E402
from esterel.logic.abc import find_abc
from tests.support import EXAMPLES
from tests.verify.programs import CHALLENGES, SLICES  # noqa: E402

TIMEOUT = 50


@contextmanager
def timed(title):
    """Prints the wall time, the processor time of all the child processes, and what is put in the list."""

    def processor():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    wall, spent, remarks = time.monotonic(), processor(), []
    yield remarks
    print(f"| {title} | {time.monotonic() - wall:.1f} | {processor() - spent:.1f} | {', '.join(remarks)} |", flush=True)


def verify(path, arguments):
    command = [sys.executable, "-m", "esterel", "verify", str(path), *arguments, "--json", f"--timeout={TIMEOUT}"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout)["properties"]


def example(name, *changes):
    text = (EXAMPLES / name / f"{name}.strl").read_text() + (EXAMPLES / name / "observers.strl").read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text.replace("main module", "module")


def requirements():
    queue = example("fifo", ("Depth : unsigned = 3;", "Depth : unsigned = 256;"), ("unsigned = 2;", "unsigned = 32;"))
    served = ["--eventually", "Ask1", "Grant1", "--unless", "not Ask1", "--fair", "Clock"]
    return {
        "A queue of 256 words of 32 bits keeps them in order": (queue, ["--main=InOrder"], 0),
        "A serial line with 4 instants to the bit": (example("uart"), ["--main=Loopback"], 0),
        "The same with 868": (example("uart", ("constant 4 /", "constant 868 /")), ["--main=Loopback"], 0),
        "A turn comes, behind three nested timers": (SLICES.format(""), served, 0),
    }


def challenges(folder):
    for title, (text, arguments, status) in (CHALLENGES | requirements()).items():
        (path := folder / "challenge.strl").write_text(text)
        with timed(title) as remarks:
            results = verify(path, arguments)
            assert any(result["verdict"] == "refuted" for result in results) == (status == 1), title
            remarks += dict.fromkeys([f"{result['verdict']} by {result['engine']}" for result in results])
            remarks += [f"{results[0]['instants']} instants"] * bool(results[0]["instants"])


def outputs(path, folder):
    names = list(esterel.load(path).outputs)
    with timed(f"{path.stem}, {len(names)} outputs") as remarks:
        results = verify(path, [f"--never={name}" for name in names] + ["--no-checks"])
        verdicts = Counter("hang on the host" if result["depends_on"] else result["verdict"] for result in results)
        remarks += [f"{count} {verdict}" for verdict, count in verdicts.items()]
    if "ESTEREL" in os.environ and (abc := find_abc()):
        shutil.copy(path, folder / "peer.strl")
        compiler = [f"{os.environ['ESTEREL']}/bin/esterel", "-Lblif:-soft", "peer.strl"]
        subprocess.run(compiler, cwd=folder, capture_output=True)
        with timed(f"{path.stem}, ABC on v5's BLIF") as remarks:
            remarks.append(pdr(abc, folder, len(names)))


def pdr(abc, folder, outputs):
    """The program's own outputs come first; the others trigger data actions."""
    script = f"read peer.blif; strash; zero; cone -s -O 0 -R {outputs}; scleanup; pdr -a -T {TIMEOUT}"
    printed = subprocess.run([abc, "-s", "-q", script], cwd=folder, capture_output=True, text=True).stdout
    counts = re.search(r"Proved = (\d+)\.\s+Disproved = (\d+)\.\s+Undecided = (\d+)", printed)
    return "{} proved, {} refuted, {} undecided".format(*counts.groups()) if counts else printed.strip()[-200:]


if __name__ == "__main__":
    print("| Question | Wall (s) | CPU (s) | Result |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        if len(sys.argv) == 1:
            challenges(Path(scratch))
        for name in sys.argv[1:]:
            outputs(Path(name), Path(scratch))
