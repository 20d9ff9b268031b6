"""The public methods of `Project`, one file a topic."""
