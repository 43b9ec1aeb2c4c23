"""The Python package of rocprof-sys, as a layer on the package `sonde`."""
