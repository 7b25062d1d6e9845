"""Tools for people: drawings, the debugger, generated documentation and editor support.

Sources and scripts come in; pages, graphs and protocol messages go out. Users' text is always shown as text, never as
markup, and only the interpreter runs programs here.
"""
