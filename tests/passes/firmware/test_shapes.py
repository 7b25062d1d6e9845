"""Text in, text out: the routine for the processor and the level that a case's `% for:` line names."""

import random
import re
from pathlib import Path

import pytest

from esterel.cli.arguments import CPU_NAMES
from esterel.ir.flow.printer import format_routine
from esterel.ir.grc.actions import Lifetime
from esterel.passes.firmware import tables
from esterel.passes.firmware.cpus import CPUS
from esterel.passes.flow import PLAIN
from esterel.pipeline import compile_c
from tests.support import program

CASES = sorted((Path(__file__).parent / "cases").glob("*.strl"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_the_routine(golden, path):
    cpu, level = re.search(r"^% for: (\S+) (\S+)", path.read_text()).groups()
    compiled = compile_c(program(path.read_text()), level=level, cpu=cpu, verify_passes=True)
    kept = [cell.name for cell in compiled.unit.frame.cells if cell.lifetime is Lifetime.KEPT]
    golden(path.with_suffix(".routine"), f"{' '.join(['state', *kept])}\n{format_routine(compiled.routine)}")


def test_the_option_names_every_processor():
    assert list(CPU_NAMES) == list(CPUS)


@pytest.mark.parametrize("seed", range(20))
def test_shared_stretches_give_every_entry_back(seed):
    rng = random.Random(seed)
    entries, length = [rng.choice([0, 0, 0, 1, 7]) for _ in range(rng.randint(1, 300))], 1 << rng.randint(1, 4)
    starts, stored = tables._shared_stretches(entries, length)
    assert [stored[starts[n // length] + n % length] for n in range(len(entries))] == entries
    assert len(stored) <= len(entries)


def test_large_tables_are_compressed(monkeypatch):
    waits = " || ".join(f"await I[{n}]" for n in range(6))
    linked = program(f"module M: input I[6], R; output O; loop [{waits}]; emit O each R end module")

    def entries():
        return compile_c(linked, cpu="avr", strategy=PLAIN._replace(automaton=True)).unit.frame.table_entries

    compressed = entries()
    monkeypatch.setattr(tables, "FREE_FLASH", 1 << 30)
    assert compressed < 0.7 * entries()
