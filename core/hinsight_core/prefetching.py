from hinsight_core.intrinsics.prefetching import prefetch, prefetch_row, prefetch_to_write

__all__ = ["prefetch", "prefetch_row", "prefetch_to_write"]
