/* How the loader finds the libraries of a rewritten file, and a library that was rewritten. */
#include <ctype.h>

#include "base/text.h"
#include "binary/patch/rewrite_parts.h"

/* Some libraries, such as libc, have an interpreter. Older linkers do not set DF_1_PIE. */
static bool is_library(const struct elf_copy *copy)
{
    const Elf64_Dyn *flags = copy_dynamic(copy, DT_FLAGS_1);

    return copy->header.e_type == ET_DYN && !(flags && (flags->d_un.d_val & DF_1_PIE)) &&
           (!copy_segment(copy, PT_INTERP) || copy_dynamic(copy, DT_SONAME));
}

static char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? must_memdup(path, (size_t)MAX(slash - path, 1)) : must_strdup(".");
}

/* The loader follows a link to a program, but not one to a library. NULL if it is gone. */
static char *origin_of(const struct elf_copy *copy)
{
    char *real = is_library(copy) ? NULL : realpath(copy->path, NULL);
    char *folder = folder_of(real ? real : copy->path), *origin = realpath(folder, NULL);

    free(folder);
    free(real);
    return origin;
}

/* The size of the $ORIGIN that the text starts with, or 0. */
static size_t origin_token_size(const char *text)
{
    size_t bare = strlen("$ORIGIN");

    if (text_starts_with(text, "${ORIGIN}"))
        return strlen("${ORIGIN}");
    return text_starts_with(text, "$ORIGIN") && !isalnum((unsigned char)text[bare]) &&
                   text[bare] != '_'
               ? bare
               : 0;
}

static char *expand_origin(const char *text, const char *origin)
{
    byte_vec expanded = {0};

    while (*text) {
        size_t size = origin_token_size(text);

        bytes_add(&expanded, size ? origin : text, size ? strlen(origin) : 1);
        text += MAX(size, 1);
    }
    vec_push(&expanded, 0);
    return (char *)expanded.items;
}

static const char *name_of_path_tag(int64_t tag)
{
    switch (tag) {
    case DT_RPATH:
        return "RPATH";
    case DT_RUNPATH:
        return "RUNPATH";
    case DT_NEEDED:
        return "NEEDED";
    case DT_AUXILIARY:
        return "AUXILIARY";
    case DT_FILTER:
        return "FILTER";
    case DT_AUDIT:
        return "AUDIT";
    case DT_DEPAUDIT:
        return "DEPAUDIT";
    default:
        return NULL;
    }
}

static void keep_origin_of_entry(struct elf_copy *copy, Elf64_Dyn *entry, const char *origin,
                                 text_vec *advice)
{
    const char *tag = name_of_path_tag(entry->d_tag);
    const char *text = copy_string(copy, copy->dynamic_strings, entry->d_un.d_val);
    char *expanded = expand_origin(text, origin);

    if (strcmp(expanded, text) != 0 && strpbrk(origin, ":$")) {
        vec_push(advice, must_format("The copy's %s is %s, which misses its libraries from another "
                                     "folder, and the loader cannot be given a folder whose name "
                                     "has : or $. Move the copy to %s.",
                                     tag, text, origin));
    } else if (strcmp(expanded, text) != 0) {
        vec_push(advice, must_format("The copy is in another folder, so its %s is now %s in place "
                                     "of %s.",
                                     tag, expanded, text));
        entry->d_un.d_val = copy_add_string(copy, copy->dynamic_strings, expanded);
    }
    free(expanded);
}

void rewrite_keep_origin(struct elf_copy *copy, const char *output_path, text_vec *advice)
{
    char *origin = origin_of(copy), *folder = folder_of(output_path);

    if (origin && strcmp(origin, folder) != 0)
        vec_each (entry, &copy->dynamic)
            if (name_of_path_tag(entry->d_tag))
                keep_origin_of_entry(copy, entry, origin, advice);
    free(origin);
    free(folder);
}

/* Takes over the word. */
static char *quoted(char *word)
{
    char *text = text_of_command(&(text_vec){.items = &word, .count = 1});

    free(word);
    return text;
}

void rewrite_advise_on_library(const struct elf_copy *copy, const char *output_path,
                               text_vec *advice)
{
    if (!is_library(copy))
        return;

    const Elf64_Dyn *entry = copy_dynamic(copy, DT_SONAME);
    const char *own_name = entry ? copy_string(copy, copy->dynamic_strings, entry->d_un.d_val) : "";
    const char *asked_for = *own_name ? own_name : basename(copy->path);
    char *name = quoted(must_strdup(asked_for)), *path = quoted(must_strdup(output_path));
    bool is_misnamed = strcmp(basename(output_path), asked_for) != 0;
    char *folder = quoted(is_misnamed ? must_format("%s.d", output_path) : folder_of(output_path));

    if (is_misnamed)
        vec_push(advice, must_format("Programs ask for this library as %s, so give the copy that "
                                     "name in a folder of its own: mkdir -p %s && ln -sf %s %s/%s",
                                     name, folder, path, folder, name));
    vec_push(advice, must_format("To make a program load the copy, run it with "
                                 "LD_LIBRARY_PATH=%s${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}",
                                 folder));
    /* Without a SONAME, the loader would not take a preloaded copy for the one that is needed. */
    char *preload =
        *own_name ? must_format("run it with LD_PRELOAD=%s, or ", path) : must_strdup("");
    vec_push(advice,
             must_format("If `readelf -d PROGRAM` shows an RPATH (not a RUNPATH) that leads "
                         "to the original, that wins. Then %schange a copy of it: patchelf "
                         "--replace-needed %s %s PROGRAM",
                         preload, name, path));
    free(preload);
    free(folder);
    free(path);
    free(name);
}
