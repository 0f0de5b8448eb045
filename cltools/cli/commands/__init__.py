"""One thin file per command: its docstring is the help line, with `configure` and `execute`."""
