"""Events and a watermark in, ticks out. `mine`, the Python API and the worker all run this."""
