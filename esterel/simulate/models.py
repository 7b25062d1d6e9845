"""Models in Python of a program's extern modules, as a host: `passes/externs.py` has made each instance call one."""

from __future__ import annotations

import runpy
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from esterel.diagnostics import UsageError
from esterel.files import read_text
from esterel.ir.kernel.data import Signal
from esterel.ir.kernel.terms import ExternInstance, Program
from esterel.passes.externs import ModelCalls
from esterel.simulate.host import Host, HostError, PythonHost, convert

Models = Mapping[str, Callable[[], Any]]  # what makes the model of one instance, by the name of its module


def read_models(path: str) -> Models:
    """The classes and functions of a file of Python."""
    read_text(path)
    try:
        return {name: item for name, item in runpy.run_path(path).items() if callable(item)}
    except (Exception, SystemExit) as error:
        raise HostError(f"{path} fails: {_described(error)}") from error


def _described(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error}" + f" ({frame.filename}:{frame.lineno})" * (
        not isinstance(error, SyntaxError)
    )


class ModelHost(PythonHost):
    """It answers for the models, and leaves the rest to the user's own host."""

    def __init__(self, program: Program, models: Models, host: Host) -> None:
        if not isinstance(host, PythonHost):
            raise UsageError("a model in Python cannot run beside a host in C: write one of them in the other language")
        self._host = host
        self._calls: dict[str, Callable[..., object]] = {}
        for each in program.externs:
            if each.python_model is not None:
                self._calls |= _RunningModel(each, models[each.instance.module]).calls(ModelCalls(each.python_model))

    def find(self, name: str) -> Any:
        return self._calls.get(name) or self._host.find(name)


class _RunningModel:
    def __init__(self, instance: ExternInstance, make: Callable[[], Any]) -> None:
        self._name, self._ports = instance.instance.module, list(instance.pins)
        self._dependencies = instance.extern.dependencies
        self._make = make
        self._inputs: dict[str, object] = {}  # those of this instant that are known so far
        self._answers: dict[tuple[str, ...], Mapping[str, object]] = {}  # in this instant, by the inputs shown

    def calls(self, names: ModelCalls) -> dict[str, Callable[..., object]]:
        calls: dict[str, Callable[..., object]] = {names.name("start"): self._start, names.name("step"): self._step}
        for number, port in enumerate(self._ports):
            calls[names.name("give", number)] = partial(self._give, port)
            calls[names.name("ask", number)] = partial(self._ask, port)
            calls[names.name("value", number)] = partial(self._value, port)
        return calls

    def _guarded(self, action: Callable[[], Any]) -> Any:
        try:
            return action()
        except (Exception, SystemExit) as error:
            raise HostError(f"the model of {self._name} fails: {_described(error)}") from error

    def _start(self) -> None:
        self._model, self._inputs, self._answers = self._guarded(self._make), {}, {}

    def _give(self, port: Signal, value: object = True) -> None:
        self._inputs[port.name] = value

    def _value(self, port: Signal) -> object:
        shown = self._dependencies.get(port.name, ())
        if shown not in self._answers:
            inputs = {name: self._inputs[name] for name in shown if name in self._inputs}
            answer = self._answers[shown] = self._guarded(lambda: self._model.outputs(inputs))
            outputs = [port.name for port in self._ports if port.is_output]
            if not isinstance(answer, Mapping) or not set(answer) <= set(outputs):
                raise HostError(f"the model of {self._name} gave {answer!r}, not a mapping from {', '.join(outputs)}")
        return self._answers[shown].get(port.name)

    def _ask(self, port: Signal) -> bool:
        value = self._value(port)
        if value is None or port.type is None:
            return bool(value)
        try:
            convert(port.type, value)
        except ValueError as problem:
            raise HostError(f"the model of {self._name} gave {value!r} for {port.name}, which {problem}") from None
        return True

    def _step(self) -> None:
        inputs, self._inputs, self._answers = self._inputs, {}, {}
        self._guarded(lambda: self._model.step(inputs))
