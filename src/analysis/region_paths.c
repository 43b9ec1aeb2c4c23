#include "analysis/region_paths.h"

void region_paths_start(struct region_paths *paths)
{
    *paths = (struct region_paths){0};
    vec_push(&paths->paths, (struct region_path){0});
}

uint32_t region_paths_find(struct region_paths *paths, uint32_t parent, uint32_t label,
                           bool is_recursive)
{
    uint32_t id = map_get(&paths->path_ids, map_pair(parent, label));

    if (!id) {
        id = (uint32_t)vec_push(&paths->paths,
                                (struct region_path){parent, label, .is_recursive = is_recursive});
        map_put(&paths->path_ids, map_pair(parent, label), id);
    }
    return id;
}

void region_paths_add_samples(struct region_paths *paths, struct path_samples samples)
{
    uint64_t key = map_pair(samples.path, samples.stack);
    uint32_t link = map_get(&paths->sample_links, key);

    if (!link) {
        map_put(&paths->sample_links, key, 1 + (uint32_t)vec_push(&paths->samples, samples));
        return;
    }
    paths->samples.items[link - 1].count += samples.count;
    paths->samples.items[link - 1].ns += samples.ns;
}

void region_paths_free(struct region_paths *paths)
{
    vec_free(&paths->paths);
    vec_free(&paths->samples);
    map_free(&paths->path_ids);
    map_free(&paths->sample_links);
}
