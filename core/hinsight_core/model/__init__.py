"""A whole model: its parts trained together, and queried through one view of the graph."""
