"""Other tools' files, read into the objects that the course uses."""
