"""Typed graphs: their schema, nodes, edges and changes, and walks along meta-paths."""
