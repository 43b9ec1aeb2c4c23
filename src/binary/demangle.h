/* Symbols as people wrote them. */
#pragma once

/*
 * Allocates the C++ or Rust name. Drops symbol versions, and the endings that compilers give to
 * parts and copies of a function (.cold, .isra.0), so that they count as the function.
 */
char *demangle(const char *symbol);
