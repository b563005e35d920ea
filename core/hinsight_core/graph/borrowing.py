from hinsight_core.intrinsics.borrowing import borrowed

__all__ = ["borrowed"]
