#include "analysis/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"

#define PAGE_ITEMS 1024

const char *spill_folder(void)
{
    const char *folder = getenv("TMPDIR");

    return folder && *folder ? folder : "/tmp";
}

static size_t page_size(const struct spill *spill)
{
    return PAGE_ITEMS * spill->item_size;
}

static void create_file(struct spill *spill)
{
    char *path = must_format("%s/sonde-XXXXXX", spill_folder());

    /* A limit on file size should give an error, not end us. */
    signal(SIGXFSZ, SIG_IGN);
    spill->fd = mkostemp(path, O_CLOEXEC);
    spill->has_file = spill->fd >= 0;
    if (spill->has_file)
        unlink(path);
    else
        spill->error = errno;
    free(path);
}

static void replace_page(struct spill *spill, struct spill_page *page, uint64_t number)
{
    size_t size = page_size(spill), got = 0;

    if (!page->items)
        page->items = must_calloc(size, 1);
    if (page->is_dirty && !spill->has_file && !spill->error)
        create_file(spill);
    if (page->is_dirty && !spill->error)
        spill->error = -file_write_at(spill->fd, page->items, size, (off_t)(page->number * size));
    if (number * PAGE_ITEMS < spill->count && !spill->error) {
        got = file_read_at(spill->fd, page->items, size, (off_t)(number * size));
        spill->error = got == size ? 0 : EIO;
    }
    memset(page->items + got, 0, size - got);
    page->number = number;
    page->is_dirty = false;
}

static void *item_at(struct spill *spill, uint64_t index)
{
    struct spill_page *pages = spill->pages;
    uint64_t number = index / PAGE_ITEMS;
    size_t at = 0;

    while (at < SPILL_PAGES - 1 && pages[at].items && pages[at].number != number)
        at++;
    if (!pages[at].items || pages[at].number != number)
        replace_page(spill, &pages[at], number);
    if (at) {
        struct spill_page page = pages[at];

        memmove(pages + 1, pages, at * sizeof(page));
        pages[0] = page;
    }
    return pages[0].items + index % PAGE_ITEMS * spill->item_size;
}

const void *spill_read(struct spill *spill, uint64_t index)
{
    return item_at(spill, index);
}

void *spill_change(struct spill *spill, uint64_t index)
{
    void *item = item_at(spill, index);

    spill->pages[0].is_dirty = true;
    return item;
}

void spill_push(struct spill *spill, const void *item)
{
    memcpy(spill_change(spill, spill->count), item, spill->item_size);
    spill->count++;
}

static bool is_in_order(struct spill *spill, uint64_t first, uint64_t second, spill_order *order)
{
    const void *item = spill_read(spill, first);

    return order(item, spill_read(spill, second)) <= 0;
}

/* Where the sorted stretch that begins at `start` ends. */
static uint64_t stretch_end(struct spill *spill, uint64_t start, spill_order *order)
{
    uint64_t end = MIN(start + 1, spill->count);

    while (end < spill->count && is_in_order(spill, end - 1, end, order))
        end++;
    return end;
}

/* Each pass merges sorted stretches in pairs, so the file is only ever read in sequence. */
void spill_sort(struct spill *spill, spill_order *order)
{
    while (!spill->error && stretch_end(spill, 0, order) < spill->count) {
        struct spill merged = {.item_size = spill->item_size};

        while (merged.count < spill->count) {
            uint64_t left = merged.count, middle = stretch_end(spill, left, order);
            uint64_t right = middle, end = stretch_end(spill, middle, order);

            while (merged.count < end) {
                bool takes_left =
                    right == end || (left < middle && is_in_order(spill, left, right, order));

                spill_push(&merged, spill_read(spill, takes_left ? left++ : right++));
            }
        }
        merged.error = spill->error ? spill->error : merged.error;
        spill_free(spill);
        *spill = merged;
    }
}

uint64_t spill_find(struct spill *spill, const void *key, spill_order *order)
{
    uint64_t low = 0, high = spill->count;

    /* It gallops from the last answer, near which the next one nearly always lies. */
    if (spill->last_found < high && order(spill_read(spill, spill->last_found), key) < 0) {
        uint64_t step = 1;

        for (low = spill->last_found + 1;
             low + step <= high && order(spill_read(spill, low + step - 1), key) < 0; step *= 2)
            low += step;
        high = MIN(low + step - 1, high);
    } else {
        uint64_t step = 1;

        for (high = MIN(spill->last_found, high);
             step <= high && order(spill_read(spill, high - step), key) >= 0; step *= 2)
            high -= step;
        low = step <= high ? high - step + 1 : 0;
    }
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;

        if (order(spill_read(spill, middle), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return spill->last_found = low;
}

void spill_free(struct spill *spill)
{
    for (size_t i = 0; i < SPILL_PAGES; i++)
        free(spill->pages[i].items);
    if (spill->has_file)
        close(spill->fd);
    *spill = (struct spill){.item_size = spill->item_size};
}
