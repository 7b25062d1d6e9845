"""Random programs in the style of hardware blocks: phases, short-lived variables, counted loops, memories, instances.

They meet no run-time error, so every run lasts, and each pass on the data path finds work in some of them.
"""

import random

TYPES = ["unsigned<[8]>", "unsigned<[8]>", "unsigned<[5]>", "signed<[8]>", "signed<[6]>", "unsigned<11>", "integer"]
MEMORIES = [None, None, None, "unsigned<[10]>[32] := 5", "bool[32][12]", "unsigned<[10]>[32]"]
MEMORIES += ["unsigned<[10]>[32] := Contents", "unsigned<[8]>[4] := 1", "unsigned<[8]>[5] := 2"]
TABLE = f"constant Table : unsigned<[10]>[128] = {{{', '.join(str(n * n * 37 % 1021) for n in range(128))}}};"
CONTENTS = f"constant Contents : unsigned<[10]>[32] = {{{', '.join(str(n * 89 % 997) for n in range(32))}}};"
PORTS = """input A, B, C, U : value unsigned<[8]>, S : value signed<[8]>, N : value unsigned<5>,
  At : value unsigned<[5]>;
output P, Q, R : reg, X : signed<[9]>, Y : reg unsigned<[8]>;"""


def generate_block(seed):
    return _Block(random.Random(seed)).text()


class _Block:
    def __init__(self, rng):
        self.rng = rng
        self.variables = {}
        self.names = 0
        self.memory = None
        self.can_run = False

    def text(self):
        rng = self.rng
        unit = f"module Unit: {PORTS}\n{self.declaration(1)}\nend module"
        self.can_run = True
        self.memory = rng.choice(MEMORIES)
        self.variables = {"total": rng.choice(TYPES), "flag": "bool"}
        body = f"loop\n{self.sequence(2, rng.randint(2, 4))};\n{self.wait()}\nend loop"
        if self.memory and ":=" not in self.memory:
            clear = "m[k] := u2bin(0, 12)" if self.memory.startswith("bool") else "m[k] := 0"
            body = f"var k : unsigned<[5]> := 0 in repeat 32 times {clear}; k := trunc(k + 1); pause end end;\n{body}"
        own = f"total : {self.variables['total']} := {rng.randint(0, 9)}, flag : bool := false"
        body = f"var {own}{f', m : {self.memory}' if self.memory else ''} in\n{body}\nend var"
        if rng.random() < 0.15:
            body = f"weak suspend\n{body}\nwhen A and B and C"
        elif rng.random() < 0.15:
            body = f"suspend\n{body}\nwhen not C"
        if rng.random() < 0.3:
            body += f"\n|| loop await {rng.randint(2, 30)} {rng.choice(['tick', 'A'])}; emit Q end loop"
        return f"{unit}\nmain module Main: {PORTS}\n{TABLE}\n{CONTENTS}\n{body}\nend module\n"

    def number(self):
        names = [name for name, type_ in self.variables.items() if type_ != "bool"]
        return self.rng.choice([*names * 3, *names[-2:] * 3, "?U", "?S", str(self.rng.randint(0, 12))])

    def expression(self):
        a, b, k = self.number(), self.number(), self.rng.randint(1, 3)
        forms = [f"{a} + {b}", f"{a} - {b}", f"{a} + {k}", f"{a} - {k}", f"abs({a})", a, a, f"{a} * 2 + mux(A, {b}, 0)"]
        return self.rng.choice([*forms, f"{a} >> 1", f"min({a}, {b})", f"mux({self.test()}, {a}, {b})"])

    def test(self):
        a, b, k = self.number(), self.number(), self.rng.randint(0, 40)
        flags = [name for name, type_ in self.variables.items() if type_ == "bool"]
        forms = [f"{a} < {b}", f"{a} >= {b}", f"{a} = {k % 8}", f"{a} < {k}", f"{a} > -{k}", f"{a} = {b}", "A", "not B"]
        return self.rng.choice([*forms, *flags * 2])

    def fitted(self, type_, expression=None):
        if type_ == "bool":
            return self.rng.choice(["true", "false", self.test()])
        return f"{self.rng.choice(['trunc', 'trunc', 'sat'])}({expression or self.expression()})"

    def wait(self):
        rng = self.rng
        waits = [f"await {rng.randint(2, 9)} {rng.choice(['A', 'tick'])}", "await B", "await ?N + 1 times tick"]
        return rng.choice(["pause"] * 4 + waits)

    def sequence(self, depth, length):
        return ";\n".join(self.statement(depth) for _ in range(length))

    def declaration(self, depth):
        outer, items = dict(self.variables), {}
        for _ in range(self.rng.randint(1, 2)):
            self.names += 1
            type_ = self.rng.choice([*TYPES, "bool"])
            initial = self.rng.choice(["0", self.fitted(type_)]) if type_ != "bool" else self.fitted(type_)
            items[f"v{self.names}"] = type_, initial
        self.variables |= {name: type_ for name, (type_, _) in items.items()}
        body = f"{self.wait()};\n{self.sequence(depth, 2)};\n{self.emission()}"
        self.variables = outer
        return f"var {', '.join(f'{n} : {t} := {i}' for n, (t, i) in items.items())} in\n{body}\nend var"

    def emission(self):
        """It ends its instant, so that no signal is emitted twice."""
        emitted = self.rng.choice([f"?X <= trunc({self.expression()})", f"next ?Y <= trunc({self.number()})"])
        return f"emit {emitted}; emit {self.rng.choice(['P', 'next R'])} if {self.test()}; pause"

    def statement(self, depth):
        rng = self.rng
        name, type_ = rng.choice(list(self.variables.items())[-3:])
        simple = [self.wait, self.emission, *[lambda: f"{name} := {self.fitted(type_)}"] * 2]
        if type_ != "bool":
            up, down, last = f"{name} := trunc({name} + 1)", f"{name} := trunc({name} - 1)", rng.randint(1, 9)
            other = self.number()
            simple += [
                lambda: f"if {self.test()} then {up} else {down} end if",
                lambda: f"if {name} >= {other} then {name} := trunc({name} - {other}) end if",
                lambda: f"if {name} {rng.choice(['=', '>='])} {last} then {name} := 0 else {up} end if",
                lambda: f"if C then {name} := trunc({other}) else {rng.choice([up, down])} end if",
                lambda: f"if C then {name} := trunc(?U) else {name} := trunc({name} + {other} * ?N) end if",
                lambda: f"if ?N <> 0 then {name} := trunc(?U {rng.choice(['/', 'mod'])} ?N) end if",
                lambda: f"{name} := trunc(mux(A, mux(B, ?U, {other}), mux(C, ?S, {self.expression()})))",
            ]
            position = rng.choice(["?U", "total"])
            simple += [lambda: f"{name} := trunc(Table[trunc<[7]>({position})])"] * self.can_run
        simple += [self.access] * 3 * bool(self.memory) + [lambda: "run Unit"] * 2 * self.can_run
        nested = [self.declaration, self.declaration, self.choice, self.counted, self.timeout]
        return rng.choice(nested)(depth - 1) if depth and rng.random() < 0.55 else rng.choice(simple)()

    def choice(self, depth):
        return f"if {self.test()} then\n{self.sequence(depth, 2)}\nelse\n{self.sequence(depth, 1)}\nend if"

    def counted(self, depth):
        self.names += 1
        index, times = f"i{self.names}", self.rng.randint(2, 7)
        body = f"pause; emit ?X <= trunc({index} + {self.number()}); pause;\n{self.sequence(depth, 1)}"
        step = f"{index} := trunc({index} {self.rng.choice('+-')} 1)"
        return f"var {index} : unsigned<[3]> := 2 in repeat {times} times\n{body}; pause; {step}\nend repeat end var"

    def timeout(self, depth):
        guard = self.rng.choice([f"{self.rng.randint(3, 20)} tick", "A and C"])
        return f"abort\n{self.sequence(depth, 2)}\nwhen {guard}"

    def access(self):
        rng = self.rng
        address = rng.choice(["?At", "trunc<[5]>(total)", "trunc<[5]>(total)"])
        if self.memory.startswith("unsigned<[8]>"):
            address = "?N" if "[5]" in self.memory else address.replace("[5]", "[2]").replace("?At", "trunc<[2]>(?At)")
        if self.memory.startswith("bool"):
            parts = [
                f"if {a} then m[?At][{b}] := u2bin(trunc<[4]>(?U), 4) end" for a, b in (("A", "0..3"), ("B", "4..7"))
            ]
            return rng.choice(["; ".join([*parts, "pause"]), f"emit next ?Y <= bin2u(m[{address}][0..7]); pause"])
        reads = [f"emit next ?Y <= trunc(m[{address}]); pause", f"emit ?X <= trunc(m[{address}] + 1); pause"]
        reads.append(f"total := trunc(m[{address}]); pause")
        reads.append(f"pause; if A then total := trunc(m[{address}]) else total := trunc(?U) end if; pause")
        return rng.choice([*reads, *[f"m[{address}] := trunc({self.number()})"] * 2])
