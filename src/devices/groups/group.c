/* Finds groups by name, among the user's and the installed ones. */
#include "devices/groups/group.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "devices/groups/group_parse.h"

#define ENDING ".txt"

static const struct {
    const char *ours, *likwids;
} likwid_folders[] = {{"amd", "amd_gpu"}, {"nvidia", "nvidia_gpu_cc_ge_7"}};

/* In any case, as Windows may save it. */
static bool has_ending(const char *path)
{
    const char *dot = strrchr(path, '.');

    return dot && !strcasecmp(dot, ENDING);
}

static char *name_of_file(const char *path)
{
    const char *file = basename(path);

    return must_memdup(file, strlen(file) - (has_ending(file) ? strlen(ENDING) : 0));
}

static const struct group *find_by_name(const group_vec *groups, const char *name)
{
    vec_each (group, groups)
        if (!strcasecmp(group->name, name))
            return group;
    return NULL;
}

/* Adds the names and paths of the folder's groups, but for those that are already there. */
static void add_files(group_vec *groups, const char *folder)
{
    text_vec paths = folder_list(folder);

    vec_each (path, &paths) {
        char *name = name_of_file(*path);

        if (has_ending(*path) && *basename(*path) != '.' && !find_by_name(groups, name))
            vec_push(groups, (struct group){.name = name, .path = must_strdup(*path)});
        else
            free(name);
    }
    text_vec_free(&paths);
}

static void add_vendor_folder(group_vec *groups, const char *root, const char *vendor,
                              const char *architecture)
{
    char *folder = must_format("%s/%s", root, vendor);
    text_vec entries = folder_list(folder);
    bool wants_all = !architecture || !*architecture;

    if (wants_all)
        add_files(groups, folder);
    vec_each (entry, &entries)
        if (wants_all || !strcasecmp(basename(*entry), architecture))
            add_files(groups, *entry);
    add_files(groups, folder);
    text_vec_free(&entries);
    free(folder);
}

static void add_root(group_vec *groups, const char *root, const char *folder,
                     const char *architecture)
{
    add_vendor_folder(groups, root, folder, architecture);
    for (size_t i = 0; i < ARRAY_SIZE(likwid_folders); i++)
        if (!strcmp(likwid_folders[i].ours, folder))
            add_vendor_folder(groups, root, likwid_folders[i].likwids, architecture);
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(((const struct group *)a)->name, ((const struct group *)b)->name);
}

/* The groups' names and paths alone. */
static group_vec find_files(const char *folder, const char *architecture)
{
    const char *search_path = getenv("SONDE_GROUP_PATH"), *home = getenv("HOME");
    text_vec roots = text_split(search_path ? search_path : "", ":");
    size_t listed = roots.count;
    char *prefix = folder_of_installation();
    group_vec groups = {0};

    if (home && *home)
        vec_push(&roots, must_format("%s/.likwid/groups", home));
    if (prefix)
        vec_push(&roots, must_format("%s/share/sonde/groups", prefix));
    for (size_t i = 0; i < roots.count; i++) {
        add_root(&groups, roots.items[i], folder, architecture);
        if (i < listed)
            add_files(&groups, roots.items[i]);
    }
    vec_sort(&groups, compare_names);
    text_vec_free(&roots);
    free(prefix);
    return groups;
}

static int load_file(struct group *group, const char *path)
{
    group->name = name_of_file(path);
    group->path = must_strdup(path);
    return group_parse_file(group);
}

static int no_such_group(const group_vec *groups, const char *name, const char *folder,
                         const char *architecture)
{
    text_vec names = {0};

    vec_each (group, groups)
        vec_push(&names, must_strdup(group->name));

    char *choices = text_join(&names, " ");
    int status = error_set(
        ENOENT,
        "there is no group %.64s for %s%s; give a group file, events as EVENT:ROCM0, or %s%.400s",
        name, architecture && *architecture ? architecture : folder, text_suggest(name, choices),
        names.count ? "one of: " : "install Sonde again, since its groups are missing", choices);
    text_vec_free(&names);
    free(choices);
    return status;
}

static int load_by_name(struct group *group, const char *name, const char *folder,
                        const char *architecture)
{
    group_vec groups = find_files(folder, architecture);
    const struct group *found = find_by_name(&groups, name);
    int status = found || !access(name, F_OK) ? load_file(group, found ? found->path : name)
                                              : no_such_group(&groups, name, folder, architecture);

    vec_each (each, &groups)
        group_free(each);
    vec_free(&groups);
    return status;
}

int group_load(struct group *group, const char *choice, const char *folder,
               const char *architecture)
{
    int status;

    *group = (struct group){0};
    if (strchr(choice, '/') || has_ending(choice)) {
        status = load_file(group, choice);
    } else if (strpbrk(choice, ":,")) {
        *group = (struct group){.name = must_strdup("Custom"), .path = must_strdup("")};
        status = group_parse_list(group, choice);
    } else {
        status = load_by_name(group, choice, folder, architecture);
    }
    if (status)
        group_free(group);
    return status;
}

group_vec groups_list(const char *folder, const char *architecture)
{
    group_vec groups = find_files(folder, architecture);

    vec_each (group, &groups) {
        if (!group_parse_file(group))
            continue;
        free(group->summary);
        group->summary = must_format("unusable: %s", error_message());
        vec_free(&group->columns);
    }
    return groups;
}

const struct column *group_find_metric(const struct group *group, const char *name)
{
    size_t size = strlen(name);

    vec_each (column, &group->columns) {
        if (column->kind != COLUMN_DERIVED || strncasecmp(column->name, name, size) != 0)
            continue;

        const char *rest = column->name + size + strspn(column->name + size, " ");
        if (!*rest || *rest == '[')
            return column;
    }
    return NULL;
}

void group_free(struct group *group)
{
    free(group->name);
    free(group->path);
    free(group->summary);
    free(group->description);
    vec_free(&group->columns);
    text_vec_free(&group->warnings);
    text_vec_free(&group->texts);
    *group = (struct group){0};
}
