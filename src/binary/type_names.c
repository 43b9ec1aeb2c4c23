#include "binary/type_names.h"

#include <dwarf.h>

#include "base/text.h"

/* Damaged debug information may hold a cycle. */
#define MAX_DEPTH 16

static char *name_within(Dwarf_Die *die, int depth)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;

    if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type))
        return must_strdup("void");

    int tag = dwarf_tag(&type);
    if (dwarf_diename(&type))
        return must_strdup(dwarf_diename(&type));
    if (depth > MAX_DEPTH || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
        tag == DW_TAG_class_type || tag == DW_TAG_enumeration_type)
        return must_strdup("{...}");

    char *inner = name_within(&type, depth + 1);
    bool is_pointer = text_ends_with(inner, "*");
    const char *before = tag == DW_TAG_const_type && !is_pointer ? "const " : "";
    const char *after = tag == DW_TAG_pointer_type            ? "*"
                        : tag == DW_TAG_reference_type        ? "&"
                        : tag == DW_TAG_rvalue_reference_type ? "&&"
                        : tag == DW_TAG_array_type            ? "[]"
                        : tag == DW_TAG_subroutine_type       ? "()"
                                                              : "";
    char *name = must_format("%s%s%s", before, inner, after);
    free(inner);
    return name;
}

char *type_name_of(Dwarf_Die *die)
{
    return name_within(die, 0);
}

char *type_names_of_parameters(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Die declared = *function, child;
    text_vec names = {0};

    /* A copy that the compiler made may lack parameters, or have them in another order. */
    dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &declared);
    for (int end = dwarf_child(&declared, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_unspecified_parameters)
            vec_push(&names, must_strdup("..."));
        if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
            !dwarf_hasattr_integrate(&child, DW_AT_artificial))
            vec_push(&names, type_name_of(&child));
    }

    char *joined = text_join(&names, ", "), *whole = must_format("(%s)", joined);
    free(joined);
    text_vec_free(&names);
    return whole;
}
