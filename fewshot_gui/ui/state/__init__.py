"""What the window shows, apart from how. Panels talk to these objects, never to each other."""
