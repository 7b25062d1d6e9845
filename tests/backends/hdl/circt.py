"""Hands generated CIRCT to CIRCT's own verifier and Verilog exporter."""

import io
import re
from importlib.util import find_spec

from esterel.passes.rtl.ports import VERILOG, Pinout
from tests.backends.hdl.simulators import compile_design
from tests.support import missing

LOWERING = "builtin.module(hw.module(lower-seq-hlmem), lower-seq-to-sv, hw.module(hw-legalize-modules))"
FOR_ICARUS = "disallowPackedArrays,disallowLocalVariables,noAlwaysComb,locationInfoStyle=none"


def exported_verilog(text):
    """Parsing runs the verifier, and so does each pass."""
    if not find_spec("circt"):
        missing("needs CIRCT: pip install circt")
    import circt
    from circt import ir, passmanager

    with ir.Context() as context:
        circt.register_dialects(context)
        module = ir.Module.parse(text)
        module.operation.attributes["circt.loweringOptions"] = ir.StringAttr.get(FOR_ICARUS)
        passmanager.PassManager.parse(LOWERING).run(module.operation)
        circt.export_verilog(module, exported := io.StringIO())
    # The benches are Verilog-2005, which has neither `always_ff` nor a parameter without a default.
    return re.sub(r"(parameter \S+ +\w+)([,)])", r"\1 = 0\2", exported.getvalue()).replace("always_ff", "always")


def through_circt(program, options, level="1"):
    """A design in the Verilog that CIRCT exports. Its ports are those of our own Verilog.

    Its memories have no value at power-up, so that of an absent output may be X.
    """
    design = compile_design(program, "circt", options, level)
    return design._replace(
        pinout=Pinout(program, VERILOG, options), text=exported_verilog(design.text), may_give_x=True
    )
