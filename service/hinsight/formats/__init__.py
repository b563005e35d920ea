"""Reading and writing users' files. Nothing here knows HTTP or SQL."""
