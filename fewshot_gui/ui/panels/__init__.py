"""The parts of the main window, one to a file."""
