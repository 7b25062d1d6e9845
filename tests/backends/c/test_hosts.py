"""Hosts in C++ and C23, and what the generated file leaves to the code around it."""

import subprocess

import pytest

from tests.backends.c.support import CC, COMPILERS, CXX, STRICT, run_c, write_c
from tests.support import call, esterel, require

TEXTS = """module M: procedure Log()(string, float); function Size(string) : integer;
input Name : string; output Said : string, N : integer;
call Log()(?Name, 1.5f); emit N(Size("four")); emit Said(?Name) end module"""
PROTOTYPES = "void Log(TEXT, float); int Size(TEXT);"
DEFINITIONS = """void Log(TEXT text, float x) { printf("%s %g ", text, x); }
int Size(TEXT text) { return (int)strlen(text); }
"""
MAIN = """void M_O_Said(TEXT text) { printf("%s ", text); } void M_O_N(int n) { printf("%d ", n); }
int main(void) { M_I_Name("hi"); return M(); }
"""
INCLUDES = "#include <stdio.h>\n#include <string.h>\n"
TEXT_TYPES = pytest.mark.parametrize("text", ["char *", "const char *"])
CXX_COMPILERS = pytest.mark.parametrize("compiler", [CXX, ["clang++"]], ids=["g++", "clang++"])


def generate(folder, text, *arguments):
    (folder / "m.strl").write_text(text)
    assert esterel(*arguments, "m.strl", cwd=folder).returncode == 0


def printed(folder, compiler, main, *more):
    require(compiler[0])
    (folder / "main.c").write_text(INCLUDES + main)
    call(*compiler, *STRICT, "main.c", *more, cwd=folder)
    return sorted(call(folder / "a.out").split())


@TEXT_TYPES
@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_users_header_may_make_a_string_constant(tmp_path, compiler, text):
    generate(tmp_path, TEXTS)
    (tmp_path / "m.h").write_text(f"#define TEXT {text}\n{PROTOTYPES} void M_O_Said(TEXT);\n")
    compiler = [*COMPILERS[compiler], "-Wno-pedantic"]
    assert printed(tmp_path, compiler, f'#include "m.c"\n{DEFINITIONS}{MAIN}') == ["1.5", "4", "hi", "hi"]


@CXX_COMPILERS
@pytest.mark.parametrize("linkage", ["C", "C++"])
def test_cxx_finds_a_function_that_nothing_declares(tmp_path, compiler, linkage):
    generate(tmp_path, TEXTS)
    main = f'#define TEXT char *\nextern "{linkage}" {{\n#include "m.c"\n{DEFINITIONS}{MAIN.split("int main")[0]}}}\n'
    main += MAIN[MAIN.index("int main") :]
    assert printed(tmp_path, [*compiler, "-x", "c++"], main) == ["1.5", "4", "hi", "hi"]


@TEXT_TYPES
@CXX_COMPILERS
@pytest.mark.parametrize("language", ["c", "c++"])
def test_a_cxx_host_links_through_the_header(tmp_path, compiler, language, text):
    generate(tmp_path, TEXTS, "compile", "--header")
    declarations = f'#ifdef __cplusplus\nextern "C" {{ {PROTOTYPES} }}\n#endif\n'
    (tmp_path / "m.h").write_text(f"#define TEXT {text}\n{declarations}")
    call(*(CC if language == "c" else compiler), "-x", language, *STRICT, "-c", "m.c", cwd=tmp_path)
    main = f'#include "m.h"\n#include "m_interface.h"\n{DEFINITIONS}{MAIN}'
    assert printed(tmp_path, [*compiler, "-x", "c++"], main, "-x", "none", "m.o") == ["1.5", "4", "hi", "hi"]


@pytest.mark.parametrize("compiler", ["cc", "gcc", "clang"])
@pytest.mark.parametrize(
    "prototype", ["double Size(const char *);", "int Size(char *, int);", "void Log(const char *, double);"]
)
def test_a_prototype_that_disagrees_never_gives_garbage(tmp_path, compiler, prototype):
    generate(tmp_path, TEXTS)
    (tmp_path / "m.h").write_text(prototype)
    require(COMPILERS[compiler][0])
    done = subprocess.run([*COMPILERS[compiler], "-c", "m.c"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and prototype.split("(")[0].split()[1] in done.stderr


@pytest.mark.parametrize("compiler", ["cc", "gcc", "clang"])
@pytest.mark.parametrize(("type_", "value"), [("integer", "7"), ("double", "7.0"), ("unsigned<10>", "7")])
def test_a_c_host_calls_the_functions_of_a_task_without_a_cast(tmp_path, compiler, type_, value):
    text = f"""module M: task T(integer)(double); return R : {type_}; output O : {type_};
    var x := 1 : integer in exec T(x)(2.5) return R; emit O(?R) end end module"""
    write_c(tmp_path, text)
    main = f"""#define M_O_O(v) printf("%g", (double)(v))
    #include "prog.c"
    static void start(int *x, double y, __ExecStatus *r) {{ printf("%d %g %d ", *x, y, r == &M_exec_status_R); }}
    int main(void) {{ M(); M_exec_status_R.pStart(start); M_exec_status_R.pRet({value}); return M(); }}\n"""
    tolerant = ["-Wno-unknown-warning-option", "-Wno-deprecated-non-prototype"] * (compiler == "clang")
    assert printed(tmp_path, [*COMPILERS[compiler], *tolerant], main) == ["1", "1", "2.5", "7"]


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("options", [["compile"], ["compile", "--reentrant"], ["compile", "-t", "c-eq"], []])
def test_no_warning_stays_off_after_the_file(tmp_path, compiler, options):
    generate(tmp_path, TEXTS, *options)
    (tmp_path / "main.c").write_text('#include "m.c"\nint same(int x) { return x == x; }\nint none[0];\n')
    require(COMPILERS[compiler][0])
    command = [*COMPILERS[compiler], "-Wall", "-pedantic", "-fsyntax-only", "main.c"]
    warnings = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert "main.c:2:" in warnings and "main.c:3:" in warnings and "m.c:" not in warnings


@pytest.mark.parametrize("options", [["compile"], []])
@pytest.mark.parametrize("folder", [".", "elsewhere"])
def test_the_users_header_counts_without_any_host_object(tmp_path, options, folder):
    generate(tmp_path, f'module M: output O : string; emit O("{"x" * 100}") end module', *options)
    (tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / folder / "m.h").write_text('#define STRLEN 101\n#define M_O_O(v) printf("%d", (int)strlen(v))\n')
    main = '#include "m.c"\nint main(void) { M(); return M_getError(); }\n'
    assert printed(tmp_path, [*CC, "-Ielsewhere"], main) == ["100"]


@pytest.mark.parametrize("name", ["poll", "link", "error", "search"])
@pytest.mark.parametrize("own", [False, True])
def test_a_header_of_the_system_is_not_the_users(tmp_path, name, own):
    (tmp_path / f"{name}.strl").write_text("module M: function F() : integer; output O : integer; emit O(F()).")
    if own:
        (tmp_path / "include").mkdir()
        (tmp_path / "include" / f"{name}.h").write_text("#define F() 3\n")
    assert esterel(f"{name}.strl", cwd=tmp_path).returncode == 0
    included = call(*CC, "-Iinclude", "-M", f"{name}.c", cwd=tmp_path).split()
    assert [path for path in included if path.endswith(f"/{name}.h")] == [f"include/{name}.h"] * own


@pytest.mark.parametrize("macro", ["", "-DWIN32", "-DWIN32=", "-DWIN32=(*(int *)8)"])
def test_a_module_whose_name_is_a_macro_has_only_run(tmp_path, macro):
    generate(tmp_path, "module WIN32: output O; emit O end module", "compile", "--header")
    react = "WIN32_run" if macro else "WIN32"
    main = f'#include "m_interface.h"\nvoid WIN32_O_O(void) {{ puts("O"); }} int main(void) {{ return {react}(); }}\n'
    assert printed(tmp_path, [*CC, *[macro] * bool(macro)], main, "m.c") == ["O"]


@pytest.mark.parametrize("target", ["c", "c-eq"])
@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ('emit O("seven b")', "seven b 0"),
        ('emit O("eight by")', "eight b 1"),
        ('if Name(1) = "a long name 1" then emit O("same") end', "same 0"),
        ('if Name(1) <> Other() then emit O("differ") end', "differ 0"),
        ('if Name(1) <> Name(2) then emit O("differ") end', " 1"),
    ],
)
def test_a_string_is_never_cut_or_lost_in_silence(tmp_path, target, statement, expected):
    declarations = "function Name(integer) : string, Other() : string; output O : string;"
    write_c(tmp_path, f"module M: {declarations} {statement} end module", target)
    (tmp_path / "prog.h").write_text("#define STRLEN 8\n")
    main = """int M(void), M_getError(void); void M_O_O(char *v) { fputs(v, stdout); }
    char *Name(int n) { static char text[20]; sprintf(text, "a long name %d", n); return text; }
    char *Other(void) { return "a long name 2"; }
    int main(void) { M(); printf(" %d", M_getError() != 0); }"""
    assert run_c(tmp_path, main) == expected


@pytest.mark.parametrize("compiler", [CC, ["clang"]], ids=["cc", "clang"])
def test_a_product_is_rounded_before_it_is_added(tmp_path, compiler):
    require(compiler[0])
    if "x86_64" not in call(*compiler, "-dumpmachine"):
        pytest.skip("names an instruction of x86")
    write_c(tmp_path, "module M: input X : double; output O : double; emit O(?X * ?X - 1.0) end module")
    assembly = call(*compiler, "-O2", "-mfma", "-S", "prog.c", "-o", "-", cwd=tmp_path)
    assert "vmulsd" in assembly and "vfm" not in assembly
