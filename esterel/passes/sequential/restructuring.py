"""General combinational restructuring, which is left to ABC."""

from __future__ import annotations

from collections.abc import Iterator

from esterel.ir.circuit.netlist import FALSE, TRUE, Wire
from esterel.logic.abc import find_abc, run_abc
from esterel.passes.sequential.design import Design
from esterel.passes.sequential.editor import Editor
from esterel.passes.sequential.graph import Graph, copy_cone, sum_of_products
from esterel.passes.sequential.network import Network
from esterel.passes.sequential.search import simplify

FEWEST_GATES = 30  # below this ABC has nothing to add
FOR_AREA = "dc2 -b; resub -K 8 -N 2 -l; dc2; dch; if -a -K 4; mfs2; strash; dc2; resub -K 10 -N 2 -l -z; dc2"
FOR_SPEED = "if -g; strash; dch; if -g; strash; dch; if -K 4; mfs2; strash; balance"


def try_abc(editor: Editor, script: str) -> None:
    """Keeps ABC's logic if it is better, once simplified with the don't-cares that ABC does not know."""
    program = find_abc()
    before, cost = editor.design.snapshot(), editor.cost()
    if program and editor.network.size >= FEWEST_GATES and restructure(editor.design, program, script):
        editor.refresh()
        simplify(editor, rounds=4)
        if editor.cost() > cost:
            editor.restore(before)


def restructure(design: Design, program: str, script: str) -> bool:
    """Replaces all the logic by ABC's, unless ABC fails."""
    network = design.network
    sinks = sorted(network.sinks)
    sources = [*[wire >> 1 for wire in design.specification.free], *design.latches]
    given = {"given.blif": "\n".join(_blif(network, sources, sinks)).encode()}
    commands = f"read_blif given.blif; strash; {script}; strash; write_blif result.blif"
    result = run_abc(program, commands, given, ["result.blif"]).files.get("result.blif")
    if not result:
        return False
    graph = Graph(network.nodes)
    nets = _parse(result.decode(), graph, {f"n{node}": 2 * node for node in sources})
    images: dict[int, dict[int, Wire]] = {}
    built = []
    for sink in sinks:
        allowed = network.tests[sink]
        if allowed not in images:  # a test that did not matter before does not matter now, whatever ABC reads
            images[allowed] = {0: FALSE} | {n: FALSE if network.tests[n] & ~allowed else 2 * n for n in sources}
        built.append(copy_cone(graph.fanins, nets[f"n{sink}"], images[allowed], graph.conjoin))
    network.nodes = graph.nodes
    network.load(graph.fanins | {sink: (wire,) for sink, wire in zip(sinks, built, strict=True)}, sinks)
    return True


def _blif(network: Network, sources: list[int], sinks: list[int]) -> Iterator[str]:
    yield ".model logic"
    yield " ".join([".inputs", *[f"n{node}" for node in sources]])
    yield " ".join([".outputs", *[f"n{node}" for node in sinks]])
    yield ".names n0"
    for node, cube in network.fanins.items():
        yield " ".join([".names", *[f"n{wire >> 1}" for wire in cube], f"n{node}"])
        yield "".join(["10"[wire & 1] for wire in cube]) + " 1"
    yield ".end\n"


def _parse(blif: str, graph: Graph, nets: dict[str, Wire]) -> dict[str, Wire]:
    """ABC writes each cover after those that it reads."""
    for table in blif.replace("\\\n", " ").partition("\n.end")[0].split("\n.names")[1:]:
        heading, *rows = [line.split() for line in table.splitlines() if line.strip()]
        *columns, name = heading
        if not columns:
            nets[name] = TRUE if rows == [["1"]] else FALSE
            continue
        cubes = [[nets[c] ^ (bit == "0") for c, bit in zip(columns, row[0], strict=True) if bit != "-"] for row in rows]
        nets[name] = sum_of_products(graph.conjoin, cubes) ^ (rows[0][1] == "0")
    return nets
