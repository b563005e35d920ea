"""The numerics of hinsight: no HTTP, SQL, files or environment."""
