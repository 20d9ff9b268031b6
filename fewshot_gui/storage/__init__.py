"""The project file: its tables and migrations, its state in memory, edits and undo."""
