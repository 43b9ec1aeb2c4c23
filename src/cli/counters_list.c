#include "cli/counters_list.h"

#include "recorder/gpu_counting.h"

/* A field with no text is left out. */
static void print_field(const char *key, const char *text)
{
    char *line = text_for_terminal(text);

    if (*line)
        printf("%-20s:\t%s\n", key, line);
    free(line);
}

static int list_gpu(struct counting_gpu *gpu)
{
    counter_infos counters = {0};
    int status = gpu->family->list(gpu, &counters);

    printf("%-20s:\t%d\n", "GPU", gpu->index);
    print_field("Name", gpu->architecture);
    print_field("Product_Name", gpu->name);
    vec_each (counter, &counters) {
        putchar('\n');
        print_field("Counter_Name", counter->name);
        print_field("Description", *counter->description ? counter->description : "none is given");
        print_field("Block", counter->block);
        print_field("Expression", counter->expression);
        print_field("SPM", counter->can_stream ? "Supported" : "Not Supported");
        print_field("Dimensions",
                    *counter->dimensions ? counter->dimensions : "DIMENSION_INSTANCE[0:0]");
    }
    putchar('\n');
    vec_free(&counters);
    return status;
}

int counters_list(const struct settings *settings)
{
    struct counting_search search = gpu_counting_search(settings);
    int status = counting_find(&search);

    for (size_t i = 0; !status && i < search.troubles.count; i++)
        text_print_line(stderr, "sonde: warning: %s", search.troubles.items[i]);
    vec_each (gpu, &search.gpus)
        status = status ? status : list_gpu(gpu);
    text_vec_free(&search.troubles);
    vec_free(&search.gpus);
    return status;
}
