"""Models held in memory, kept current, and the answers that they give."""
