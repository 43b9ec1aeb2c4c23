/* Whose code a function is, by its module and its name. */
#pragma once

#include "analysis/run.h"

#define IMPORT_MODULES "<frozen importlib"

/* The first three are in the order in which they answer for time. */
enum code_kind {
    CODE_RUNTIME,   /* libc, an interpreter, the C++ library, and frames that are no code */
    CODE_INSTALLED, /* other programs and libraries of the system, or of a package manager */
    CODE_OWN,
    CODE_SYNCHRONISING, /* locks and OpenMP: waiting, until it calls something that works */
    CODE_OUT_OF_REACH,  /* MPI, GPU drivers and Python's imports, whatever library they call */
    CODE_SONDE,
};

/* Whether a module or a Python file is the system's or a package manager's. */
bool code_is_installed(const char *path);
/* One for each of the run's functions. Allocated. */
enum code_kind *code_kinds_of(const struct run *run);
