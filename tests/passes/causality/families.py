"""Programs of any size."""


def token_ring(stations, tokens=(0,)):
    """The bus arbiter: the station with the token asks first, and a station that declines passes the offer on."""
    numbers = range(stations)
    runs = [
        f"run Station [signal R{n} / Request, G{n} / Grant, P{n} / Offer, P{(n + 1) % stations} / Decline,"
        f" T{n} / Token, T{(n + 1) % stations} / Next]"
        for n in numbers
    ]

    def listed(prefix):
        return ", ".join(f"{prefix}{n}" for n in numbers)

    return f"""
module Ring:
input {listed("R")};
output {listed("G")};
signal {listed("P")}, {listed("T")} in
  {" || ".join([*(f"emit T{n}" for n in tokens), *runs])}
end
end module

module Station:
input Request, Offer, Token;
output Grant, Decline, Next;
loop present [Token or Offer] then present Request then emit Grant else emit Decline end end; pause end
||
loop present Token then pause; emit Next else pause end end
end module
"""


def nested_loops(depth):
    """Each level restarts a signal and a parallel in the instant in which they end."""
    body = "pause"
    for n in range(depth):
        body = f"""
loop trap T{n} in signal S{n} in
  pause; present I{n} then emit S{n}; exit T{n} end; halt
  || loop present S{n} then emit O{n} end; pause end
  || {body}
end end end"""
    inputs, outputs = (", ".join(f"{prefix}{n}" for n in range(depth)) for prefix in "IO")
    return f"module Nest: input {inputs}; output {outputs}; {body} end module"


def sequence(length):
    parts = ["await A", "emit O", "present B then emit P end", "x := x + 1", "emit V(x)"] * (length // 5)
    head = "module Long: input A, B; output O, P, V : integer;"
    return f"{head} var x := 0 : integer in {'; '.join(parts)} end end module"
