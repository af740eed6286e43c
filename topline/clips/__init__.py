"""A passage's frames: the type, its file format, and where clips wait and are kept."""
