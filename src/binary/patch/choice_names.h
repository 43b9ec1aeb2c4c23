/* What the functions of a module are called. Debug information is read only when it is asked for.
 */
#pragma once

#include "binary/patch/plan.h"
#include "binary/source.h"

/* What a label holds besides the name. */
struct label_style {
    bool is_brief; /* a C++ name comes without its parameters, as in rocprof-sys */
    bool has_return, has_args, has_file, has_line;
};

struct module_names {
    const struct code_map *map;
    const struct elf_file *file, *debug;
    char *path; /* the one that names its stripped functions */
    struct label_style style;
    struct source *source;
    bool has_tried_source;
    struct site_names whole; /* those of the function whose parts are being named */
    char *part_label;
};

/* All of its texts are allocated. */
struct signature {
    char *name; /* without parameters */
    struct source_declaration declared;
};

void names_free(struct module_names *names);
/* NULL if the module has no debug information. */
struct source *names_source(struct module_names *names);

/* As in samples. These two allocate. */
char *names_name(const struct module_names *names, const struct code_function *function);
char *names_label(struct module_names *names, const struct code_function *function,
                  struct label_style style);
/* Its source file, or else the name of the binary. */
const char *names_module(struct module_names *names, const struct code_function *function);
struct signature names_signature(struct module_names *names, const struct code_function *function);
void signature_free(struct signature *signature);

/* The symbol that a call or a tail call leads to, also in another module; or NULL. */
const char *names_callee(struct module_names *names, const struct instruction *instruction);

/* For probe_request.name_part. The texts last until the next call. */
struct site_names names_of_part(void *names, const struct code_function *function,
                                enum probe_site_kind kind, struct code_range range,
                                unsigned number);
