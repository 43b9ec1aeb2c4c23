#include "runtime/unwind/images.h"

#include <stdatomic.h>

static struct image {
    _Atomic uintptr_t start; /* 0 if the place is free */
    uintptr_t size, bias;
    uint32_t name;
} images[MAX_IMAGES];
static _Atomic size_t used;

bool images_add(const struct probe_header *header, uintptr_t bias, uint32_t name)
{
    size_t index = 0;

    while (index < used && images[index].start)
        index++;
    if (index == MAX_IMAGES)
        return false;
    images[index].size = header->image_size;
    images[index].bias = bias;
    images[index].name = name;
    images[index].start = (uintptr_t)header;
    used += index == used;
    modules_epoch++;
    return true;
}

void images_remove(const struct probe_header *header)
{
    for (size_t i = 0; i < used; i++)
        if (images[i].start == (uintptr_t)header)
            images[i].start = 0;
    modules_epoch++;
}

static struct eh_span span_of(uintptr_t start, struct probe_table table)
{
    return (struct eh_span){(const uint8_t *)start + table.offset, table.count,
                            start + table.offset};
}

bool images_find(uintptr_t address, struct module *module)
{
    for (const struct image *image = images, *end = images + used; image < end; image++) {
        uintptr_t start = image->start;
        const struct probe_header *header = (const void *)start;

        if (!start || address - start >= image->size || image->start != start)
            continue;
        *module = (struct module){start,
                                  image->size,
                                  image->bias,
                                  span_of(start, header->eh_header),
                                  span_of(start, header->eh_frames),
                                  image->name,
                                  header};
        return true;
    }
    return false;
}

const struct probe_origin *images_origin(const struct probe_header *header, uintptr_t address)
{
    const struct probe_origin *origins =
        (const void *)((const char *)header + header->origins.offset);
    size_t low = 0, high = header->origins.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (origins[middle].offset <= address - (uintptr_t)header)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &origins[low - 1] : NULL;
}
