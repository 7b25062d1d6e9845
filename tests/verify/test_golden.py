"""Each program of `golden/` has a command in its first line, and beside it all that the command prints."""

from pathlib import Path

import pytest

from esterel.cli.main import main

FOLDER = Path(__file__).with_name("golden")


@pytest.mark.parametrize("source", sorted(FOLDER.glob("*.strl")), ids=lambda path: path.stem)
def test_golden(source, golden, monkeypatch, capsys):
    monkeypatch.chdir(FOLDER)
    status = main(source.read_text().split("\n")[0].split()[1:])
    printed = capsys.readouterr()
    assert status != 2, printed.err
    golden(source.with_suffix(".txt"), f"{printed.err}{printed.out}exit status {status}\n")
