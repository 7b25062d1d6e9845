"""Berkeley ABC, which is optional, as a prover and as an optimiser of logic.

ABC exits 0 on most errors, and the wording of its messages differs between versions. So a run is judged by the files
that it writes, and what it prints serves only to explain a failure.
"""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT, Popen, TimeoutExpired
from typing import NamedTuple

from esterel.diagnostics import UsageError
from esterel.logic.aig import FALSE, TRUE, Aig, Cube, Literal, encode_aiger
from esterel.logic.network import Network
from esterel.support.budget import Budget
from esterel.support.graphs import cone

NAMES = ("berkeley-abc", "abc", "yosys-abc")
VARIABLE = "ESTEREL_ABC"
MAPPING = "dc2; dc2; dch; if -K 4; mfs2"
POLLING_SECONDS = 0.05
SHOWN_LINES = 5  # the last that a failing ABC printed


class AbcError(UsageError):
    """ABC could not be started, crashed, or did not do what it was asked."""

    def __init__(self, program: str, cause: str, printed: bytes = b"") -> None:
        last_lines = printed.decode(errors="replace").strip().splitlines()[-SHOWN_LINES:]
        advice = f"set ${VARIABLE} to another copy, or to nothing to do without ABC"
        super().__init__("\n  ".join([f"ABC ({program}) {cause}; {advice}", *last_lines]))


class Safety(NamedTuple):
    """Either it is `proved`, or there is a `counterexample`, or the time ran out."""

    proved: bool = False
    counterexample: list[list[bool]] | None = None  # for each instant, the inputs in their order in the graph
    invariant: tuple[Cube, ...] = ()  # unreachable states, in which literal 2n is latch n. With `bad`, it is inductive


def find_abc() -> str | None:
    """What $ESTEREL_ABC names (nothing, if it is empty), else a copy on PATH, else the one in pyosys."""
    chosen = os.environ.get(VARIABLE)
    if chosen == "":
        return None
    if chosen:
        if not (found := shutil.which(chosen)):
            raise UsageError(f"${VARIABLE} names {chosen}, which is not a program")
        return os.path.abspath(found)
    for name in NAMES:
        if found := shutil.which(name):
            return os.path.abspath(found)
    package = find_spec("pyosys")
    folders = package.submodule_search_locations if package else None
    return shutil.which("yosys-abc", path=os.pathsep.join(folders)) if folders else None


def check_safety(program: str, aig: Aig, bad: Literal, seconds: int = 0, budget: Budget | None = None) -> Safety:
    """Can `bad` ever hold? Simplifies, then tries PDR for so many seconds, or without a limit for 0.

    The latches are left as they are, so that the invariant can be checked. While ABC runs, the `budget` is consulted,
    so that it can end the run.
    """
    script = f"read given.aig; dc2; write_aiger simplified.aig; pdr -d -I invariant -T {seconds}; write_status status"
    given = {"given.aig": encode_aiger(aig, [bad])}
    given["invariant"] = b""  # ABC writes none for a counterexample
    simplified, status, table = _run(
        program, script, given, ["simplified.aig", "status", "invariant"], budget or Budget()
    )
    inputs = sum([not cube for cube in aig.fanins]) - 1 - len(aig.nexts)
    try:
        # Where the goal has become a constant, some versions of PDR call it undecided.
        header, *rows = simplified.split(b"\n")
        latches = int(header.split()[3])
        if int(rows[latches]) == FALSE:
            return Safety(proved=True)
        # The status is `VERDICT DEPTH ENGINE`. A run adds `OUTPUT LAST_INSTANT`, a line of latches and one of inputs.
        summary, *lines = status.decode().splitlines()
        verdict = summary.split()[0]
        if verdict == "snl_SAT":
            instants, bits = int(summary.split()[4]) + 1, [bit == "1" for bit in lines[1]]
            width = len(bits) // instants
            if width >= inputs:
                return Safety(counterexample=[bits[n * width : n * width + inputs] for n in range(instants)])
        elif verdict in ("snl_UNSAT", "snl_UNK"):
            return Safety(proved=True, invariant=_cubes(table.decode())) if verdict == "snl_UNSAT" else Safety()
    except (ValueError, IndexError):
        pass
    raise AbcError(program, "gave an answer in an unknown form", status)


def _cubes(table: str) -> tuple[Cube, ...]:
    """From a PLA whose columns are latches, named `lo0`, `lo1`..."""
    rows = [line.split() for line in table.splitlines() if line[:1] not in ("", "#")]
    latches = [int(name.removeprefix("lo")) for row in rows if row[0] == ".ilb" for name in row[1:]]
    cubes = [zip(latches, row[0], strict=True) for row in rows if row[0][0] in "01-" and latches]
    return tuple([tuple([2 * latch + (bit == "0") for latch, bit in cube if bit != "-"]) for cube in cubes])


def restructure(program: str, script: str, network: Network, sources: list[int]) -> None:
    """Replaces all the network's logic by what the script makes of it. No sink's support grows."""
    sinks = sorted(network.sinks)
    result = _transformed(
        program, f"{script}; strash", {n: [cube] for n, cube in network.fanins.items()}, sources, sinks
    )
    graph = Aig(inputs=network.nodes - 1)
    try:
        nets = _parse_blif(result, graph, {f"n{node}": 2 * node for node in sources})
        drivers = [nets[f"n{sink}"] for sink in sinks]
    except (ValueError, LookupError):
        raise AbcError(program, "gave an answer in an unknown form") from None
    images: dict[int, dict[int, Literal]] = {}
    fanins: dict[int, Cube] = {}
    for sink, driver in zip(sinks, drivers, strict=True):
        allowed = network.support[sink]
        if allowed not in images:  # a source that did not matter before does not matter now, whatever ABC reads
            images[allowed] = {0: FALSE} | {n: FALSE if network.support[n] & ~allowed else 2 * n for n in sources}
        fanins[sink] = (graph.copy_to(graph, driver, images[allowed]),)
    network.nodes = len(graph.fanins)
    network.load(fanins | {node: cube for node, cube in enumerate(graph.fanins) if cube}, sinks)


def count_luts(program: str, gates: Mapping[int, Sequence[Cube]], sources: list[int], outputs: list[Literal]) -> int:
    """The 4-input look-up tables that an FPGA flow makes of these sums of products. Buffers and inverters are free."""
    return sum([len(inputs) > 1 for inputs in map_luts(program, MAPPING, gates, sources, outputs)[0].values()])


def map_luts(
    program: str, script: str, gates: Mapping[int, Sequence[Cube]], sources: list[int], outputs: list[Literal]
) -> tuple[dict[int, list[int]], list[int]]:
    """The inputs of each table that the script makes, and the node that drives each output, which is 0 for a constant.

    The tables are numbered after all the given nodes, and each comes after those that it reads.
    """
    sinks = dict(enumerate(outputs, first := 1 + max([0, *sources, *gates])))
    covers = {**gates, **{sink: [(literal,)] for sink, literal in sinks.items()}}
    nodes, tables = {f"n{node}": node for node in sources}, dict[int, list[int]]()
    blif = _transformed(program, script, covers, sources, list(sinks)).partition("\n.end")[0]
    try:
        texts = [[line.split() for line in table.splitlines() if line.strip()] for table in blif.split("\n.names")[1:]]
        nets = {heading[-1]: (heading[:-1], rows) for heading, *rows in texts}
        for name in cone([f"n{sink}" for sink in sinks], lambda name: nets[name][0], nodes):
            columns, rows = nets[name]
            if len(columns) > 1 or columns and rows[0][0] != rows[0][1]:
                tables[nodes.setdefault(name, first + len(tables))] = [nodes[column] for column in columns]
            else:
                nodes[name] = nodes[columns[0]] if columns else 0
        return tables, [nodes[f"n{sink}"] for sink in sinks]
    except (ValueError, LookupError):
        raise AbcError(program, "gave an answer in an unknown form") from None


def _transformed(
    program: str, script: str, covers: Mapping[int, Sequence[Cube]], sources: list[int], outputs: list[int]
) -> str:
    """What the script makes of the logic, as BLIF without continued lines. Node 5 is the net n5."""
    lines = [".model logic", _listing(".inputs", sources), _listing(".outputs", outputs), ".names n0"]
    for node, cubes in covers.items():
        columns = sorted({literal >> 1 for cube in cubes for literal in cube})
        lines.append(_listing(".names", [*columns, node]))
        for cube in cubes:
            bits = {literal >> 1: "10"[literal & 1] for literal in cube}
            lines.append("".join([bits.get(column, "-") for column in columns]) + " 1")
    given = {"given.blif": "\n".join([*lines, ".end\n"]).encode()}
    commands = f"read_blif given.blif; strash; {script}; write_blif result.blif"
    (result,) = _run(program, commands, given, ["result.blif"], Budget())
    return result.decode(errors="replace").replace("\\\n", " ")


def _listing(keyword: str, nodes: list[int]) -> str:
    return " ".join([keyword, *[f"n{node}" for node in nodes]])


def _parse_blif(blif: str, graph: Aig, nets: dict[str, Literal]) -> dict[str, Literal]:
    """ABC writes each cover after those that it reads."""
    for table in blif.partition("\n.end")[0].split("\n.names")[1:]:
        heading, *rows = [line.split() for line in table.splitlines() if line.strip()]
        *columns, name = heading
        if not columns:
            nets[name] = TRUE if rows == [["1"]] else FALSE
            continue
        cubes = [[nets[c] ^ (bit == "0") for c, bit in zip(columns, row[0], strict=True) if bit != "-"] for row in rows]
        nets[name] = graph.sum_of_products(cubes) ^ (rows[0][1] == "0")
    return nets


def _run(program: str, script: str, given: Mapping[str, bytes], wanted: Sequence[str], budget: Budget) -> list[bytes]:
    """Runs the script in a scratch folder that holds the `given` files, and reads the `wanted` ones."""
    with tempfile.TemporaryDirectory(prefix="esterel-") as scratch:
        folder = Path(scratch)
        for name, content in given.items():
            (folder / name).write_bytes(content)
        try:
            process = Popen([program, "-s", "-q", script], cwd=folder, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT)
        except OSError as error:
            raise AbcError(program, f"cannot be run: {error.strerror}") from None
        with process:
            try:
                while process.returncode is None:
                    budget.spend(0)
                    with suppress(TimeoutExpired):
                        printed, _ = process.communicate(timeout=POLLING_SECONDS)
            finally:  # an interrupt ends ABC too
                process.kill()
                process.wait()
        if process.returncode:
            raise AbcError(program, f"ended with status {process.returncode}", printed)
        if not all((folder / name).exists() for name in wanted):
            raise AbcError(program, "gave no result", printed)
        return [(folder / name).read_bytes() for name in wanted]
