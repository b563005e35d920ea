"""Background work: training and upkeep."""
