"""What a random program may contain."""

from typing import NamedTuple


class Profile(NamedTuple):
    """Vary one with `_replace`, as in `PROFILES["data"]._replace(size=500)`."""

    size: int = 40  # roughly the number of statements, not counting those that only observe
    inputs: int = 4  # pure inputs
    data: bool = False  # integers, booleans, counts: all that hardware can express
    software: bool = False  # floats, doubles and strings
    host: bool = False  # what host.py supplies: constants, functions, procedures, an abstract type
    abstract: bool = True  # with `host`
    tasks: bool = False
    v7: bool = False  # with `data`
    structures: bool = False  # with `v7`: also enumerations, wide vectors, ports, `finalize` and so on
    bare: bool = False  # of any size up to `size`, with outputs that are also tested, and a body that may end
    integer_bits: int = 32  # the host of host.py is written for 32
    clocks: bool = False  # with `v7`: the program runs on each of two clocks, with crossings between them
    modules: bool = True
    relations: bool = True
    cycles: float = 0  # the share of programs with static cycles, constructive or not
    faults: float = 0  # the share of programs that may meet a run-time error
    quirks: bool = True  # also the forms that v5_100 refuses or gets wrong


_PURE = Profile()
_BARE = Profile(size=10, inputs=2, bare=True, modules=False)
_DATA = Profile(data=True, faults=0.25)
_SOFTWARE = _DATA._replace(software=True, host=True, tasks=True)
_V7 = _DATA._replace(size=30, v7=True)

PROFILES = {
    "bare": _BARE,
    "bare-data": _BARE._replace(data=True, faults=0.1),
    "bare-cyclic": _BARE._replace(cycles=1),
    "tiny": Profile(size=8, inputs=2, modules=False),
    "tiny-cyclic": Profile(size=7, inputs=2, modules=False, cycles=1),
    "tiny-data": _DATA._replace(size=8, inputs=2, modules=False),
    "pure": _PURE,
    "pure-large": _PURE._replace(size=250, inputs=6),
    "pure-cyclic": _PURE._replace(size=25, cycles=1),
    "data": _DATA,
    "data-large": _DATA._replace(size=250, inputs=6),
    "data-cyclic": _DATA._replace(size=25, cycles=1),
    "data-16": _DATA._replace(integer_bits=16),
    "reals": _DATA._replace(software=True),
    "tasks": _DATA._replace(tasks=True),
    "software": _SOFTWARE,
    "software-cyclic": _SOFTWARE._replace(size=25, cycles=1),
    "software-large": _SOFTWARE._replace(size=250, inputs=6),
    "plain-host": _SOFTWARE._replace(abstract=False),
    "v7-plain-host": _SOFTWARE._replace(size=30, v7=True, abstract=False),
    "tiny-v7": _V7._replace(size=8, inputs=2, modules=False),
    "v7": _V7,
    "v7-large": _V7._replace(size=150, inputs=6),
    "v7-cyclic": _V7._replace(size=20, cycles=1),
    "v7-16": _V7._replace(integer_bits=16),
    "v7-software": _SOFTWARE._replace(size=30, v7=True),
    "clocks": _V7._replace(size=15, clocks=True, relations=False, faults=0.1),
    "tiny-structures": _V7._replace(size=8, inputs=2, modules=False, structures=True),
    "tiny-structures-inside": _V7._replace(size=8, inputs=2, modules=False, structures=True, abstract=False),
    "structures": _V7._replace(size=20, structures=True),
    "structures-16": _V7._replace(size=20, structures=True, integer_bits=16),
    "structures-software": _SOFTWARE._replace(size=20, v7=True, structures=True),
    "structures-inside": _SOFTWARE._replace(size=20, v7=True, structures=True, abstract=False),
    "v5": _SOFTWARE._replace(faults=0, quirks=False, cycles=0.25),
}
