"""Drawing the table. A `Narrator` turns moves into scenes, which become text or images."""
