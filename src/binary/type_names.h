/* Types in DWARF, spelt as in C. Both functions allocate. */
#pragma once

#include <elfutils/libdw.h>

/* The type of a variable, or that which a function returns. */
char *type_name_of(Dwarf_Die *die);
/* "(int, const char*)" */
char *type_names_of_parameters(Dwarf_Die *function);
