/* Outputs that a later run reads again: lists of functions, and profiles to compare with. */
#include "binary/patch/choice_saved.h"
#include "export/timemory/timemory.h"
#include "fuzz.h"

void fuzz_saved_functions(const uint8_t *data, size_t size)
{
    const char *path = size && *data == '<' ? "in.xml" : "in.json";
    struct saved_functions saved = {0};

    fuzz_write_file(path, data, size);
    if (!saved_functions_read(&saved, path))
        saved_functions_include(&saved, "app.c", "main");
    saved_functions_free(&saved);
}

static char *nowhere(__attribute__((unused)) const void *context,
                     __attribute__((unused)) const struct run_process *process,
                     __attribute__((unused)) const char *name, const char *extension)
{
    return must_format("out.%s", extension);
}

void fuzz_earlier_profile(const uint8_t *data, size_t size)
{
    static struct run run;
    struct timemory_options options = TIMEMORY_DEFAULTS;

    if (!run.folder)
        require(!run_open(&run, FIXTURES "/format-1/regions"));
    fuzz_write_file("wall_clock.json", data, size);
    options.path_of = nowhere;
    options.components = "wall_clock";
    options.earlier = &(struct timemory_input){".", "", ""};
    options.flat = size % 4 == 1;
    export_timemory(&run, &SELECT_ALL, &options, NULL);
}
