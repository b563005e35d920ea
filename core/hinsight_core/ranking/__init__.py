"""Rank the nodes that a node is most likely to link to."""
