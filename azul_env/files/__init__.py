"""Reading files as people save them, and writing them without loss. Private."""
