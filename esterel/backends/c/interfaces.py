"""The two interfaces of the generated C: the classic one, which is v5's, and the re-entrant one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

from esterel.backends.c.data import DataPrinter
from esterel.backends.c.frame import CVariable
from esterel.backends.c.host import TEXT, c_prototype, reference_type, stored_type, unsigned_type, value_type
from esterel.backends.c.layout import braced, function, indented
from esterel.backends.c.unit import WORD, CProgram, CUnit, ListCode, ReactionCode, is_zero
from esterel.ir.grc.actions import Action, Cell, Store, read
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel.data import Apply, Expression, Failure, Function, HostCall, Signal, Value
from esterel.ir.operators import Fault, Op
from esterel.ir.types import BOOLEAN, STRING, Kind, Type, array

MAX_RECEPTIONS = 64  # more come from instances, which can share a body only if their cells can lie in arrays
FEW_SENSORS = 32  # whose values each reaction forgets one by one
FEW_SIGNALS = 64  # with more inputs or outputs, the re-entrant interface also takes and gives lists
_IF_GCC_OPTIMISES = "#if defined __GNUC__ && __GNUC__ >= 8 && defined __x86_64__ && defined __OPTIMIZE__"


class ClassicUnit(CUnit):
    """A function for each input, a callback for each output, and one global state.

    An input's function may interrupt a reaction or another input's function: see `inputs` in runtime/c/support.c.
    A valued input has two buffers. The reaction reads one and the function writes the other, and they change sides
    when the reaction takes the input, which hands the value over without a copy.
    """

    def _prepare(self) -> None:
        self._numbers = {signal: number for number, signal in enumerate(self.inputs)}
        self._buffers: dict[Signal, str] = {}
        self._sensor_readers: dict[Signal, str] = {}
        self._flags: list[str] = []  # of many inputs: see `for_each_input`
        self._prototypes: list[str] = []
        self._overloads: list[str] = []
        self._value_name, self._side_name = self.names.private("value"), self.names.private("side")
        if count := len(self.inputs):
            self.frame.support.add("inputs")
            self._given = self.frame.kept("unsigned char", "given", f" ESTEREL_GIVEN({count})", count)
            self._taken = self.names.private("taken")  # apart, or gcc would reach both through a pointer on an AVR

    def _public(self, role: str, signal: Signal) -> str:
        return self.names.public(f"{role}_{self.names.signal(signal)}")

    def _port(self, signal: Signal) -> str:
        if signal not in self._numbers:
            if signal not in self._sensor_readers:
                self._sensor_readers[signal] = self.names.private("read", signal.name)
            return f"{self._sensor_readers[signal]}()"
        assert signal.type
        if signal not in self._buffers:
            self._buffers[signal] = self.frame.cell(Cell(f"{signal.name}_port", array(signal.type, 2), signal.place))
        return self._buffer(signal, f"ESTEREL_SIDE({self._taken}, {self._numbers[signal]})")

    def _buffer(self, signal: Signal, side: str) -> str:
        return f"{self._buffers[signal]}[{f'ESTEREL_IF_TWO({side})' if self._may_have_one_buffer(signal) else side}]"

    def _may_have_one_buffer(self, signal: Signal) -> bool:
        is_number = (
            signal.type and signal.type.kind not in (Kind.STRING, Kind.ABSTRACT) and not signal.type.is_aggregate
        )
        return signal in self.received and bool(is_number)

    def take_receptions(self, receptions: dict[Signal, Action]) -> None:
        """Such a signal needs no cell, for its value is always in its buffer. Only reset gives that a value."""
        if len(receptions) > MAX_RECEPTIONS:
            return
        for signal, action in receptions.items():
            store = action.effects[0]
            if isinstance(store, Store) and not signal.combine and (not signal.initial or is_zero(signal.initial)):
                self.received[signal] = action
                self.frame.cells[store.cell] = self._port(signal)

    def input_word(self, number: int, word: int = WORD) -> str:
        first, end = number * word, min(len(self.inputs), (number + 1) * word)
        if word < WORD:
            self.frame.support.add("input_bytes")
        return f"esterel_take({self._given}, {self._taken}, {first}, {end})" if end else "0"

    def for_each_input(self, statement: Callable[[str], str]) -> str:
        """A pure input sets a flag of its own. Every input then sets one for its group of WORD, and so on upwards.

        The reaction lowers the flag of a group before it looks at the members, so it misses none that comes meanwhile.
        """
        frame, count = self.frame, len(self.inputs)
        frame.support.add("input_flags")
        while count > 1:
            count = (count + WORD - 1) // WORD
            self._flags.append(frame.kept("unsigned char", "came", f"[{count * WORD}]", count * WORD))

        def scan(level: int, start: str) -> str:
            flags = self._flags[level]
            mask = frame.call("flag_bits", f"&{flags}[{start}]")
            if level:
                return self._for_each_bit(
                    mask, start, lambda n: [f"ESTEREL_LOWER({flags}[{n}]);", scan(level - 1, f"{n} * {WORD}")]
                )
            if any(signal.type for signal in self.inputs):
                end = f"{start} + {WORD} < {len(self.inputs)} ? {start} + {WORD} : {len(self.inputs)}"
                mask += f" | esterel_take({self._given}, {self._taken}, (int)({start}), (int)({end}))"
            return self._for_each_bit(mask, start, lambda n: [f"ESTEREL_SHARED({flags}[{n}]) = 0;", statement(n)])

        return scan(len(self._flags) - 1, "0")

    def deliver(self, signal: Signal, value: Cell | None) -> str:
        name = self._public("O", signal)
        self.host.declare("void", name, [value_type(value.type)] if value else [], "OUTPUT_FUNCTION")
        return f"{name}({self.value(value) if value else ''});"

    def task_status(self, site: TaskSite) -> str:
        name = self.names.signal(site.launch.signal)
        return self.names.public(f"exec_status_{name}{'_' * name.startswith('array')}")

    def finish(self, reaction: ReactionCode) -> CProgram:
        frame, names = self.frame, self.names
        sensors, forgetting = self._sensor_functions()
        receivers = self._input_functions()
        tasks = self._task_interface() if self.program.tasks else []
        body = self._reaction_body(reaction._replace(opening=forgetting + reaction.opening))
        resets = [frame.call("clear", f"&{struct}", f"sizeof {struct}") for struct in frame.structs()]
        flags, i = [], names.prefix + "i"
        if self.inputs:
            flags.append(f"static unsigned char {self._taken} ESTEREL_TAKEN({len(self.inputs)});\n")
            resets.append(f"for (unsigned {i} = 0; {i} < sizeof {self._taken}; {i}++) {self._taken}[{i}] = 0")
        if self.sites:
            status = f"{names.public('exec_status_array')}[{i}]"
            resets.append(f"for (unsigned {i} = 0; {i} < {len(self.sites)}; {i}++) {frame.call('reset_task', status)}")
        error = frame.error() if frame.failures else 0
        controls = [
            self._reaction_functions(body),
            self._export(f"int {names.public('reset')}(void)", [*(f"{reset};" for reset in resets), "return 0;"]),
            self._export(f"int {names.public('getError')}(void)", [f"return {error};"]),
        ]
        self._declare_callbacks()
        state = []
        for struct, members in (structs := frame.structs()).items():
            declarator = f"ESTEREL_APART({struct})" if len(structs) > 1 else struct
            state.append("\n".join(["static struct {", *(f"  {member}" for member in members), f"}} {declarator};\n"]))
        code = [*state, *flags, *sensors, *receivers, "\n".join(tasks), *reaction.definitions, *controls]
        return CProgram(self, [], self._prototypes, self._overloads, code, bool(self.program.types))

    def _export(self, signature: str, body: list[str]) -> str:
        self._prototypes.append(f"{signature};")
        return function(signature, body)

    def _reaction_functions(self, body: list[str]) -> str:
        """Some compilers predefine names such as AVR or WIN32 as macros, which leaves only M_run."""
        name, run = self.names.reaction(), f"int {self.names.public('run')}(void)"
        if not name:
            return self._export(run, body)
        own = f"int {name}(void)"
        self._prototypes.append(f"#ifndef {name}\n{own};\n#endif")
        alias = self._export(run, [f"return {name}();"])
        return "\n".join([f"#ifndef {name}\n{own};", alias, f"{own}\n#else\n{run}\n#endif\n{{", *indented(body), "}\n"])

    def _declare_callbacks(self) -> None:
        self._prototypes.append("\n/* The host defines these. */")
        for signal in self.program.outputs + self.program.sensors:
            type_ = value_type(signal.type) if signal.type else "void"
            name = self._public("O" if signal.is_output else "S", signal)
            prototype = c_prototype("void", name, [type_]) if signal.is_output else c_prototype(type_, name, [])
            self._prototypes.append(f"#ifndef {name}\n{prototype}\n#endif")

    def _sensor_functions(self) -> tuple[list[str], list[str]]:
        """Functions that read each sensor at most once, and the statements that allow it again."""
        frame, functions, count = self.frame, [], len(self._sensor_readers)
        if count > FEW_SENSORS:
            # A value is known if its stamp is `now`. Each instant clears one stamp, so all are before `now` recurs.
            type_ = unsigned_type(count.bit_length())
            stamps, now = frame.kept(type_, "known", f"[{count}]", count), frame.kept(type_, "now")
            flags = [f"{stamps}[{number}]" for number in range(count)]
            forgetting = [f"if ({now} == {count}) {{ {now} = 0; }}", f"{stamps}[{now}++] = 0;"]
        else:
            flags, now = [frame.kept("unsigned char", f"{s.name}_known") for s in self._sensor_readers], "1"
            forgetting = [f"{known} = 0;" for known in flags]
        for (signal, reader), known in zip(self._sensor_readers.items(), flags, strict=True):
            assert signal.type
            type_, dimensions = stored_type(signal.type)
            value = frame.kept(type_, signal.name, dimensions)
            reading = self.host.declare(value_type(signal.type), self._public("S", signal), []) + "()"
            if signal.type == STRING and frame.checks:
                failure = Failure(Fault.STRING_LENGTH, signal.place, signal.name)
                reading = frame.call("fit", reading, "STRLEN", frame.reporting(failure))
            is_unknown = f"{known} != {now}" if count > FEW_SENSORS else f"!{known}"
            body = [f"if ({is_unknown}) {{ {self.data.copy(signal.type, value, reading)} }}", f"{known} = {now};"]
            functions.append(function(f"static {value_type(signal.type)} {reader}(void)", [*body, f"return {value};"]))
        return functions, forgetting

    def _input_functions(self) -> list[str]:
        """They leave gcc next to nothing to optimise, but for a thousand it would take seconds to try."""
        texts = [self._input_function(signal) for signal in self.inputs]
        if not self._flags:
            return texts
        opening = f'{_IF_GCC_OPTIMISES}\n#pragma GCC push_options\n#pragma GCC optimize("Og")\n#endif'
        closing = f"{_IF_GCC_OPTIMISES}\n#pragma GCC pop_options\n#endif\n"
        return ["\n".join([opening, *texts, closing])]

    def _input_function(self, signal: Signal) -> str:
        number, name, value, side = self._numbers[signal], self._public("I", signal), self._value_name, self._side_name
        given, pending = f"ESTEREL_SHARED({self._given}[{number}])", f"ESTEREL_PENDING({self._taken}, {number})"
        flags = [f"ESTEREL_SHARED({flags}[{number // WORD**n}]) = 255;" for n, flags in enumerate(self._flags)]
        if not signal.type:
            return self._export(f"void {name}(void)", flags or [f"{given} = {pending};"])
        if signal not in self._buffers:
            body = [f"(void){value};", f"{given} = {pending};"]
        else:
            buffer = Cell(signal.name, signal.type, signal.place)
            self.frame.cells[buffer] = self._buffer(signal, f"{side} != 0")
            storing = self._write_buffer(signal, buffer, f"{given} == {side}")
            writing = f"{side} = {pending};\n{storing}\nESTEREL_BARRIER;"
            if not signal.combine:  # a reaction that interrupts this may take an earlier value, and with it the buffer
                writing = f"do {{\n{writing}\n}} while ({side} != {pending});"
            body = [f"unsigned char {side};", writing, f"{given} = {side};"]
            if self._may_have_one_buffer(signal):
                self.frame.cells[buffer] = f"{self._buffers[signal]}[0]"
                direct = [self._write_buffer(signal, buffer, ""), "ESTEREL_BARRIER;", f"{given} = {pending};"]
                body = [braced("if (ESTEREL_IF_TWO(1))", body), braced("else", direct)]
        if signal.type == STRING:  # C++ does not let a literal be a `char *`
            self._overloads.append(f"void {name}({TEXT});")
            overload = f'extern "C++" inline void {name}(const char *{value})'
            self._overloads.append(function(overload, [f"{name}(const_cast<{TEXT}>({value}));"]))
        return self._export(f"void {name}({value_type(signal.type)} {value})", body + flags[1:])

    def _write_buffer(self, signal: Signal, buffer: Cell, is_pending: str) -> str:
        type_, place = buffer.type, signal.place
        others = self.received[signal].effects[1:] if signal in self.received else ()
        giving = DataPrinter(self.frame, self.host, lambda _: self._value_name)

        def store(value: Expression) -> str:
            if type_ == STRING and self.frame.checks:
                value = Apply(STRING, Op.FIT, (value,), place, Failure(Fault.STRING_LENGTH, place, signal.name))
            return giving.effects([Store(buffer, value), *others])

        given = Value(type_, signal, place)
        if not signal.combine:
            return store(given)
        if isinstance(signal.combine, Function):
            combined: Expression = HostCall(type_, signal.combine, (read(buffer), given), place)
        else:
            combined = Apply(type_, signal.combine, (read(buffer), given), place)
        return f"if ({is_pending}) {{\n{store(combined)}\n}} else {{\n{store(given)}\n}}"

    def _task_interface(self) -> list[str]:
        parts = ["#ifdef ESTEREL_C23\n#include <stdarg.h>\n#endif"]
        by_task: dict[str, list[str]] = defaultdict(list, {task.name: [] for task in self.program.tasks})
        for number, site in enumerate(self.sites):
            siblings = by_task[site.launch.task.name]
            parts += self._status_record(site, number, len(siblings))
            siblings.append(f"&{self.task_status(site)}")
        groups = {"": [f"&{self.task_status(site)}" for site in self.sites]}
        for suffix, statuses in (groups | {f"_of_{name}": found for name, found in by_task.items()}).items():
            listing = self.names.public(f"exec_status_array{suffix}")
            self._prototypes.append(f"extern __ExecStatus *{listing}[];")
            parts.append(f"__ExecStatus *{listing}[] = {{{', '.join([*statuses, '0'])}}};")
            counter = self.names.public(f"number_of_execs{suffix}")
            parts.append(self._export(f"int {counter}(void)", [f"return {len(statuses)};"]))
        return parts

    def _status_record(self, site: TaskSite, number: int, number_in_task: int) -> list[str]:
        """In C23 its two functions take `...`, which only functions that are defined so can receive on every chip."""
        task, signal, status = site.launch.task, site.launch.signal, self.task_status(site)
        start, callee, rest = [self.names.private(signal.name, hint) for hint in ("start", "task", "arguments")]
        types = task.as_declared([*map(reference_type, task.references), *map(value_type, task.parameters)])
        arguments = task.as_declared([*map(self.data.address, site.references), *map(self.value, site.arguments)])
        types, arguments = [*types, "__ExecStatus *"], [*arguments, f"&{status}"]
        starting = f"((void (*)({', '.join(types)})){callee})({', '.join(arguments)});"
        returning = self._public("I", signal)

        def variadic(name: str, body: list[str]) -> str:
            return function(
                f"static void {name}(...)", [f"va_list {rest}; va_start({rest});", *body, f"va_end({rest});"]
            )

        def record(start: str, returns: str) -> str:
            return f"__ExecStatus {status} = {{0, 0, 0, 0, 0, 0, {number}, {number_in_task}, {start}, {returns}}};"

        any_start, any_return = [self.names.private(signal.name, hint) for hint in ("any_start", "any_return")]
        value = f"va_arg({rest}, {_promoted_type(signal.type)})" if signal.type else ""
        self._prototypes.append(f"extern __ExecStatus {status};")
        return [
            self._prototypes[-1],
            function(f"static void {start}(void (*{callee})(void))", [starting]),
            "#ifdef ESTEREL_C23",
            variadic(any_start, [f"{start}(va_arg({rest}, typeof(void (*)(void))));"]),
            variadic(any_return, [f"{returning}({value});"]),
            record(any_start, any_return),
            "#else",
            record(start, f"(void (*)(void)){returning}"),
            "#endif\n",
        ]


def _promoted_type(type_: Type) -> str:
    """The type in which `...` passes a value. The user's header may give a name to a type of any size."""
    name = value_type(type_)
    small = "bool: 0, char: 0, signed char: 0, unsigned char: 0, short: 0, unsigned short: 0u"
    return f"typeof(_Generic(({name}){{}}, {small}, float: 0.0, default: ({name}){{}}))"


# The re-entrant interface: state, inputs and outputs are structs of the caller's, and there are no callbacks.


class ReentrantUnit(CUnit):
    """State, inputs and outputs are structs of the caller's, and there are no callbacks."""

    reentrant = True

    def _prepare(self) -> None:
        names, program = self.names, self.program
        self._in, self._out = names.private("in"), names.private("out")
        self.fields = {s: names.unique(f"{names.signal(s)}_value") for s in program.interface if s.type}
        self.statuses = {launch: names.unique(f"{launch.signal.name}_status") for launch in program.launches}
        self._state_type = names.public("state")
        self.parameters = (
            f"{self._state_type} *{self.frame.state}, const {names.public('inputs')} *{self._in}, "
            f"{names.public('outputs')} *{self._out}"
        )
        self.arguments = f"{self.frame.state}, {self._in}, {self._out}"
        self.has_lists = max(len(self.inputs), len(program.outputs)) > FEW_SIGNALS
        self._is_listed = ""  # does the reaction at hand take and give lists?
        self._given: ListCode | None = None

    def _port(self, signal: Signal) -> str:
        return f"{'(char *)' * (signal.type == STRING)}{self._in}->{self.fields[signal]}"

    def input_word(self, number: int, word: int = WORD) -> str:
        index, shift = divmod(number * word, WORD)
        mask = (1 << min(word, len(self.inputs) - number * word)) - 1
        return f"({self._in}->present[{index}]{f' >> {shift}' * bool(shift)} & {mask:#x}u)"

    def for_each_input(self, statement: Callable[[str], str]) -> str:
        word, last = self.names.private("word"), self.input_words - 1
        mask = f"{word} < {last} ? {self._in}->present[{word}] : {self.input_word(last)}"
        inner = self._for_each_bit(mask, f"{word} * {WORD}", lambda number: [statement(number)])
        from_masks = braced(f"for (unsigned {word} = 0; {word} <= {last}; {word}++)", [inner])
        if not self.has_lists:
            return from_masks
        count = len(self.inputs)
        type_ = unsigned_type(count.bit_length())
        given = self._given = ListCode(
            self.frame.kept(type_, "given", f"[{count}]", count), self.frame.kept(type_, "count")
        )
        from_list = braced(f"while ({given.length})", [statement(f"{given.array}[--{given.length}]")])
        return "\n".join([from_list, *self.unless_listed([from_masks])])

    def unless_listed(self, statements: list[str]) -> list[str]:
        if not self.has_lists:
            return statements
        self._is_listed = self._is_listed or self.frame.kept("unsigned char", "is_listed")
        return [braced(f"if (!{self._is_listed})", statements)]

    def deliver(self, signal: Signal, value: Cell | None) -> str:
        return self.data.copy(value.type, f"{self._out}->{self.fields[signal]}", self.value(value)) if value else ""

    def export_word(self, number: int, mask: str) -> list[str]:
        return [f"{self._out}->present[{number}] = {mask};"]

    def task_status(self, site: TaskSite) -> str:
        return self.frame.member("__ExecStatus", self.statuses[site.launch])

    def finish(self, reaction: ReactionCode) -> CProgram:
        frame, names, state = self.frame, self.names, self.frame.state
        body = self._reaction_body(reaction._replace(opening=[f"(void){state}; (void){self._in};", *reaction.opening]))
        functions = {
            f"void {names.public('reset')}({self._state_type} *{state})": [
                f"{frame.call('clear', state, f'sizeof *{state}')};"
            ],
            f"int {names.public('react')}({self.parameters})": body,
            f"int {names.public('getError')}(const {self._state_type} *{state})": [f"return {frame.error()};"],
        }
        if self.sites:
            restart = f"void {names.public('restart')}({self._state_type} *{state})"
            functions[restart] = self._restart()
        program, members = self.program, frame.members()
        types = self.types(members)
        if self.has_lists:
            events, lists = names.public("events"), names.private("events")
            sizes = {"input": len(self.inputs), "output": len(program.outputs)}
            lines = [f"  unsigned {role}_count, {role}s[{max(1, size)}];" for role, size in sizes.items()]
            types += [
                "/* The numbers of the present signals, in any order. */\ntypedef struct {",
                *lines,
                f"}} {events};\n",
            ]
            parameters = f"{self.parameters.replace('const ', '', 1)}, {events} *{lists}"
            functions[f"int {names.public('reactToList')}({parameters})"] = self._react_to_list(lists, reaction.emitted)
        # The user's header may change the size of a boolean or a string, and so the layout of the structs.
        adjustable = any(signal.type in (BOOLEAN, STRING) for signal in program.interface)
        adjustable |= any(member.type == "boolean" or "STRLEN" in member.dimensions for member in members)
        code = [*reaction.definitions, *(function(*item) for item in functions.items())]
        prototypes = [f"{signature};" for signature in functions]
        return CProgram(self, types, prototypes, [], code, adjustable or bool(program.types), self._accessors())

    def types(self, members: Sequence[CVariable]) -> list[str]:
        """The structs of the inputs, of the outputs, and of a state with these members."""
        program = self.program
        return [
            *self._ports("INPUT", "inputs", self.inputs, self.input_words, program.inputs + program.sensors),
            *self._ports("OUTPUT", "outputs", program.outputs, self.output_words, program.outputs),
            "/* All zeros is the initial state. */\ntypedef struct {",
            *(f"  {member}" for member in members),
            f"}} {self._state_type};\n",
        ]

    def _react_to_list(self, events: str, emitted: ListCode | None) -> list[str]:
        """Where the reaction has no list of its own, this goes through the mask."""
        i, alive, given = self.names.prefix + "i", self.names.private("alive"), self._given
        number, outputs, count = f"{events}->inputs[{i}]", f"{events}->outputs", f"{events}->output_count"

        def loop(end: object, statement: str) -> str:
            return braced(f"for (unsigned {i} = 0; {i} < {end}; {i}++)", [statement])

        if given:
            before, giving = [], f"{given.array}[{given.length}++] = {number};"
        else:
            before = [loop(self.input_words, f"{self._in}->present[{i}] = 0;")]
            giving = f"{self._in}->present[{number} / {WORD}] |= (esterel_word)1 << {number} % {WORD};"
        is_valid = f"{number} < {len(self.inputs)}"
        before += [
            loop(f"{events}->input_count && {i} < {len(self.inputs)}", braced(f"if ({is_valid})", [giving]))
        ] * bool(self.inputs)
        reaction = [f"const int {alive} = {self.names.public('react')}({self.arguments});"]
        if self._is_listed:
            reaction = [f"{self._is_listed} = 1;", *reaction, f"{self._is_listed} = 0;"]
        if emitted:
            taking = loop(emitted.length, f"{outputs}[{count}++] = {emitted.array}[{i}];")
        else:
            bits = self._for_each_bit(
                f"{self._out}->present[{i}]", f"{i} * {WORD}", lambda n: [f"{outputs}[{count}++] = {n};"]
            )
            taking = loop(self.output_words, bits)
        return [*before, *reaction, f"{count} = 0;", taking, f"return {alive};"]

    def _restart(self) -> list[str]:
        """A reset that keeps the record of which tasks were running, for long enough to report them as killed."""
        frame, kept = self.frame, {self.names.private("task"): self.task_status(site) for site in self.sites}
        lines = [f"const __ExecStatus {copy} = {status};" for copy, status in kept.items()]
        lines.append(f"{self.names.public('reset')}({frame.state});")
        return lines + [
            f"{status} = {copy};\n{frame.call('reset_task', f'&{status}')};" for copy, status in kept.items()
        ]

    def _accessors(self) -> list[str]:
        names, inputs, outputs, value = self.names, self._in, self._out, self.names.private("value")
        giving, asking = f"{names.public('inputs')} *{inputs}", f"const {names.public('outputs')} *{outputs}"
        clearing = [f"{inputs}->present[{word}] = 0;" for word in range(self.input_words)]
        functions = {f"void {names.public('clearInputs')}({giving})": clearing}
        bits = {signal: divmod(number, WORD) for number, signal in enumerate(self.inputs)}
        for signal in self.program.inputs + self.program.sensors:
            word, bit = bits.get(signal, (0, 0))
            body = [f"{inputs}->present[{word}] |= (esterel_word)1 << {bit};"] * (signal in bits)
            name, field = names.public(f"set_{names.signal(signal)}"), f"{inputs}->{self.fields.get(signal)}"
            if not signal.type:
                functions[f"void {name}({giving})"] = body
            elif signal.type == STRING:
                at = names.prefix + "i"
                copy = f"for (; {at} < STRLEN - 1 && {value}[{at}]; {at}++) {{ {field}[{at}] = {value}[{at}]; }}"
                body += [f"long {at} = 0;", copy, f"{field}[{at}] = 0;", f"return !{value}[{at}];"]
                functions[f"int {name}({giving}, const {TEXT}{value})"] = body
            else:
                body.append(f"{field} = {value};")
                functions[f"void {name}({giving}, {value_type(signal.type)} {value})"] = body
        for number, signal in enumerate(self.program.outputs):
            present = f"return (int)({outputs}->present[{number // WORD}] >> {number % WORD} & 1);"
            functions[f"int {names.public(f'has_{names.signal(signal)}')}({asking})"] = [present]
            if signal.type:
                result = "const " * (signal.type == STRING) + value_type(signal.type)
                getter = f"{result} {names.public(f'get_{names.signal(signal)}')}({asking})"
                functions[getter] = [f"return {outputs}->{self.fields[signal]};"]
        return [function(f"static inline {signature}", body) for signature, body in functions.items()]

    def _ports(self, kind: str, struct: str, numbered: list[Signal], words: int, valued: list[Signal]) -> list[str]:
        lines = [f"/* Signal n is bit n % {WORD} of present[n / {WORD}]. */"]
        if numbered:
            constants = [f"  {self.names.public(f'{kind}_{self.names.signal(signal)}')}" for signal in numbered]
            lines += ["enum {", ",\n".join(constants), "};"]
        lines += ["typedef struct {", f"  esterel_word present[{words}];"]
        for signal in valued:
            if signal.type:
                type_, dimensions = stored_type(signal.type)
                lines.append(f"  {type_} {self.fields[signal]}{dimensions};")
        return [*lines, f"}} {self.names.public(struct)};\n"]
