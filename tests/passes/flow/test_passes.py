"""Text in, text out. A case turns on the techniques that its `% with:` line names, beyond the plain translation."""

import re
from pathlib import Path

import pytest

from esterel.ir.flow.printer import format_flow, format_routine
from esterel.passes.flow import PLAIN, build_flow
from esterel.passes.flow.lower import lower
from esterel.passes.grc.build import build_graph
from esterel.pipeline import link
from esterel.source import Source

CASES = sorted((Path(__file__).parent / "cases").glob("*.strl"))


def flow_of(path, techniques):
    strategy = PLAIN._replace(**dict.fromkeys(techniques, True))
    graph = build_graph(link([Source(path.name, path.read_text())]))
    return build_flow(graph, strategy, split=strategy.split, verify_passes=True)


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_the_flow_and_its_lowering(golden, path):
    techniques = re.findall(r"^% with: (\w+)", path.read_text(), re.MULTILINE)
    flow = flow_of(path, techniques)
    text = format_flow(flow)
    assert not techniques or text != format_flow(flow_of(path, []))
    golden(path.with_suffix(".flow"), text)
    golden(path.with_suffix(".routine"), format_routine(lower(flow)))
