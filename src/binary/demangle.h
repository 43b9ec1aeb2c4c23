/* Symbols as people wrote them. */
#pragma once

/*
 * Allocates the C++ or Rust name. Drops symbol versions, and the endings that compilers give to
 * parts and copies of a function (.cold, .isra.0), so that they count as the function.
 */
char *demangle(const char *symbol);
/* The same without parameters and return type. */
char *demangle_briefly(const char *symbol);
/* With parameters, but without the return type that a template's name has. */
char *demangle_without_return(const char *symbol);
