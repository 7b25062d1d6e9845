"""Turns LLVM IR into code in this process with llvmlite, for a machine that has no C compiler."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any

from esterel import toolchain


def require_llvmlite() -> None:
    if not find_spec("llvmlite"):
        raise toolchain.NoCompiler("the engine llvm needs llvmlite: install the extra `llvm` of esterel")


class JitLibrary:
    """Like a library that cffi has loaded: its code lasts as long as it does."""

    def __init__(self, ffi: Any, source: str, is_optimised: bool) -> None:
        require_llvmlite()
        from llvmlite import binding as llvm

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        target = llvm.Target.from_triple(llvm.get_process_triple())
        machine = target.create_target_machine(opt=2 if is_optimised else 0, jit=True)

        def compile_() -> bytes:
            module = llvm.parse_assembly(source)
            module.triple, module.data_layout = machine.triple, str(machine.target_data)
            module.verify()
            if is_optimised:
                builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
                builder.getModulePassManager().run(module, builder)
            return bytes(machine.emit_object(module))

        code = toolchain.cached([source, repr((llvm.llvm_version_info, machine.triple, is_optimised))], ".o", compile_)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        address = self._engine.get_function_address("esterel_perform")
        self.esterel_perform = ffi.cast("long long (*)(esterel_context *, int, long long)", address)
