"""`seqtide inspect`: what a file or a topic holds, and the command that would mine it."""
