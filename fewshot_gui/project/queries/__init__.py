"""What can be asked of a project. Nothing here opens an edit."""
