from esterel.elaborate.analysis import Analysis
from esterel.source import Source

TEXT = """% Counts.
interface Port: generic constant N : unsigned = 4; input Up; end interface
module Counter: extends Port;
  output Count : unsigned<N>;  // the result
  var n := 0, m : integer in trap Full in every Up do emit Count(n); exit Full end end end
end module
module Top: input Up; output Total : unsigned<4>;
  signal Up in run Counter [signal Total / Count] end
end module
"""


def described(text, *contexts):
    """The definition of the last word of each context, and its line."""
    source = Source("a.strl", text)
    analysis = Analysis([source])
    found = [analysis.name_at(source, text.index(context) + len(context) - 1) for context in contexts]
    return [(hit[1].description, hit[1].place.line) if hit else None for hit in found]


def test_uses_lead_to_definitions():
    contexts = "every Up", "Count(n", "exit Full", "unsigned<N", "run Counter", "/ Count", "signal Total", "end module"
    assert described(TEXT, *contexts) == [
        ("input Up", 2),
        ("var n := 0 : integer", 5),
        ("trap Full", 5),
        ("constant N : unsigned = 4", 2),
        ("module Counter", 3),
        ("output Count : unsigned<N>", 4),
        ("output Total : unsigned<4>", 7),
        None,
    ]


def test_outline_comments_and_references():
    analysis = Analysis([Source("a.strl", TEXT)])
    port, counter, top = analysis.units
    assert {found.severity for found in analysis.diagnostics} == {"warning"}
    assert [TEXT[comment.start : comment.end] for comment in analysis.comments] == ["% Counts.", "// the result"]
    assert [definition.name for definition in port.header + counter.locals] == ["N", "Up", "n", "m", "Full"]
    assert (port.definition.kind, top.definition.kind) == ("interface", "module")
    assert [
        place.line for place, found in analysis.uses[top.definition.place.source] if found is counter.header[0]
    ] == [4, 5, 8]


def test_errors_leave_the_index():
    for broken in ("emit Count(n) exit", "emit Cont(n); exit", "emit Count(n + ); exit"):
        text = TEXT.replace("emit Count(n); exit", broken)
        assert len(Analysis([Source("a.strl", text)]).diagnostics) == 1
        assert described(text, "exit Full") == [("trap Full", 5)]
    assert described(TEXT.replace("exit Full", ") ) when ("), "unsigned<N", "run Counter") == [
        ("constant N : unsigned = 4", 2),
        ("module Counter", 3),
    ]


def test_generic_module_without_a_caller_is_not_blamed():
    text = "module G: generic constant N : unsigned; output T[N]; emit T[0] end module"
    assert Analysis([Source("a.strl", text)]).diagnostics == []


def test_what_a_generic_module_leaves_open_causes_no_other_error():
    text = """interface I: input A; end interface
    module N: port P : I; nothing end module
    module G: generic constant K : unsigned; port Q[K] : I;
    finalize await Q[0].A with run N [Q[0] / P] end; signal port R[K] : I in emit R[0].A end end module"""
    assert [each.message for each in Analysis([Source("a.strl", text)]).diagnostics if each.severity == "error"] == []
