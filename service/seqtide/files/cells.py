from seqtide.files.pieces import chunks

__all__ = ["chunks"]
