"""Names the parts of a Python program for the Sonde profiler, and reads its reports.

Without the profiler, the calls that record do nothing.
"""

from ._native import counter, is_profiled, mark, pause, progress, resume
from ._region import Region, region
from ._report import Report, ReportError, load

__all__ = [
    "Region",
    "Report",
    "ReportError",
    "counter",
    "is_profiled",
    "load",
    "mark",
    "pause",
    "progress",
    "region",
    "resume",
]
