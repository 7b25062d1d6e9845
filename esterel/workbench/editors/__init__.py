"""Support for editors: the language server, and the Pygments form of the grammar in `runtime/vscode`.

The texts of open files come in, correct or not; diagnostics, definitions and outlines go out. No file is written.
"""
