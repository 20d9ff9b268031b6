"""The kinds of item that a project can label. `table.py` lists them, and `source.py` says what each does."""
