"""Column vectors as people type them and as spreadsheets export them."""

import pytest

SHOP = """module Shop: input Name : string, Amount : double, Count : integer, Weight : float, Go;
output N : string, A : double, C : integer, W : float, G;
sustain { ?N <= ?Name if Name, ?A <= ?Amount if Amount, ?C <= ?Count if Count, ?W <= ?Weight if Weight, G if Go }
end module"""
RUN = "run m.strl --engine interpreter --vectors v.txt"


@pytest.mark.parametrize(
    "rows, shown",
    [
        ("Name,Amount,Count,Go\r\nRoom 12,1.5,1200,1\r\n", '"Room 12" 1.5 1200 - 1'),
        ("Name;Amount;Count;Go\r\nRoom 12;1,5;1200;TRUE\r\n", '"Room 12" 1.5 1200 - 1'),
        ("sep=;\nName;Amount\nRoom 12, left;1,250\n", '"Room 12, left" 1.25 - - 0'),
        ("Name\tAmount\tGo\n\t1,5E-03\t1\n", "- 0.0015 - - 1"),
        ('"Name","Amount (kg, net)",\n"a ""b""","1,5",\n', '"a ""b""" 1.5 - - 0'),
        ("Amount\n1,5\n\n", "- 1.5 - - 0"),
        ("Name\nRoom 12\n", '"Room 12" - - - 0'),
        ("Name,Count\n% off,3\n", '"% off" - 3 - 0'),
        ("Count,Name\n3,50 % off\n", '"50 % off" - 3 - 0'),
        ("Count Go\n3 1\n", "- - 3 - 1"),
        ("#Count,Name\n3,50% off\n", '"50% off" - 3 - 0'),
        ("#Name,Count\n50% off,3 % a remark, or two\n", '"50% off" - 3 - 0'),
        ("#Name,Count\nRoom 12,3 % a remark\n", '"Room 12" - 3 - 0'),
        ("#Count,Name\n3,off % a remark\n", '"off" - 3 - 0'),
        ('#Count,Name\n3, "a b" % a remark, or two\n', '"a b" - 3 - 0'),
        ("#Name\tAmount\tCount\nRoom 12\t\t7\n", '"Room 12" - 7 - 0'),
        ("# Name Amount Count\nRoom 12\t\t7\n", '"Room 12" - 7 - 0'),
        ("#Amount\tCount\n1,5\t\n", "- 1.5 - - 0"),
        ("#\tCount\t\tGo\n\t3\t\t1\t% aligned\n", "- - 3 - 1"),
        ("#Count\tGo\n3\t\t1\n", "- - 3 - 1"),
        ("#Count,Go\n3 1\n", "- - 3 - 1"),
        ("# Count Go\n3,1% a remark\n", "- - 3 - 1"),
        ("# Go\n# Go fast\n# Press Go\n# Count and Go\n# Test 2\n# Count Go\n3 1\n", "- - 3 - 1"),
        ("# Amount Weight\n1e-9 0.1\n", "- 1e-09 - 0.1 0"),
    ],
)
def test_a_row_is_read_as_it_was_meant(command, rows, shown):
    done = command(RUN, m_strl=SHOP, v_txt=rows)
    assert (done.err, done.out) == ("", f"# N A C W G\n{shown}\n")


@pytest.mark.parametrize(
    "rows, message",
    [
        ("# Count Go\n# Go Cuont\n0 1", "v.txt:2:6: error[script]: not an input : Cuont"),
        ("# Count Go\n#Go,Total\n0,1", "not an input : Total"),
        ("# Count Go\n# go count\n0 1", "did you mean Go?"),
        ("# Count Name\n3 50% off", "a `%` follows this cell"),
        ("# Amount\n50%", "a `%` follows this cell"),
        ("Amount,Go\n50%,1", "'50%' is not of type double"),
        ("# Amount Count Go\n1,5 1", "one number with a comma, or two cells"),
        ("#Amount\tCount\n1,5", "one number with a comma, or two cells"),
        ("Amount,Go\n1,5,1", "a number with a comma needs quotes"),
        ("#Name\tAmount\tCount\nRoom 12\t7", "a blank follows this text"),
        ("Count;Go\n1.000;1", "1.000 may have decimals or a thousands separator"),
        ('Amount,Go\n"1,200",1', "1,200 may have decimals or a thousands separator"),
        ("Count\tGo\n\t\n", "the row is empty"),
        ("Count;Go\n;\n", "the row is empty"),
        ('Name,Go\n"a,1', "quotes must enclose a whole cell"),
        ("Count,Go\n1", "the row should have 2 cells, not 1"),
        ("Count,Go\n1,1".encode("utf-16-le"), "UTF-16"),
    ],
)
def test_a_doubtful_row_is_refused(command, rows, message):
    done = command(RUN, m_strl=SHOP, v_txt=rows)
    assert (done.status, done.out) == (1, "# N A C W G\n")
    assert message in done.err


def test_a_gap_in_an_exported_column_is_not_passed_over(command):
    done = command(RUN, m_strl=SHOP, v_txt="Count\n1\n\n2\n")
    assert done.status == 1 and "v.txt:3:1" in done.err


@pytest.mark.parametrize(
    "given, recorded, status",
    [
        ("1e-9", "# A\n9e-7", 1),
        ("1e-9", "# A\n0.0", 1),
        ("1e-9", "# A\n0.000001", 1),
        ("1e-9", "--- Output: A(0.000001)", 1),
        ("1e-9", "# A\n1.0000001e-9", 0),
        ("1e-9", "# A\n0.000000", 0),
        ("0.0000004", "--- Output: A(0.000000)", 0),
    ],
)
def test_small_reals_are_compared_to_the_digits_that_were_recorded(command, given, recorded, status):
    assert command(f"{RUN} --expect e.txt", m_strl=SHOP, v_txt=f"# Amount\n{given}", e_txt=recorded).status == status


def test_printed_vectors_lose_no_digit(command):
    recorded = command(RUN, m_strl=SHOP, v_txt="# Amount\n0.000123\n-inf").out
    assert command(f"{RUN} --expect e.txt", e_txt=recorded).status == 0
    assert command(f"{RUN} --expect e.txt", v_txt="# Amount\n0.0001234\n-inf").status == 1
