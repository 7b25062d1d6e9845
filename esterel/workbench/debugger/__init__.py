"""`esterel debug`: a timeline of instants on the interpreter, and the page that shows it (in `runtime/debugger`).

The page's requests come in as JSON, and what it should draw goes out. All state lives in the session, on the server.
"""
