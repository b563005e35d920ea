"""The HTTP API. Routes translate; operations and serving decide."""
