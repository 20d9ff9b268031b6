"""The window's state. Panels talk to these objects, never to each other."""
