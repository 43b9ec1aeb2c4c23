"""Names the parts of a Python program for the Sonde profiler, and reads its reports."""
