/* One line for each stack, `root;...;leaf MICROSECONDS`, as flame graph tools read it. */
#include "export/folded.h"

#include <inttypes.h>

#include "base/text.h"
#include "export/export.h"

char *folded_name(const char *name)
{
    char *text = text_for_terminal(name);

    for (char *at = text; (at = strchr(at, ';'));)
        *at = ':';
    return text;
}

void export_folded(const struct profile *profile, FILE *out)
{
    const struct run *run = profile->run;
    text_vec names = {0};
    id_vec chain = {0};

    vec_each (function, &run->functions)
        vec_push(&names, folded_name(function->name));
    for (uint32_t path = 1; path < run->paths.count; path++) {
        uint64_t microseconds = (profile->path_ns[path] + NS_PER_US / 2) / NS_PER_US;

        for (uint32_t at = path; at && microseconds; at = run->paths.items[at].caller)
            vec_push(&chain, run->paths.items[at].function);
        while (chain.count) {
            fputs(*vec_at(&names, chain.items[--chain.count]), out);
            if (chain.count)
                fputc(';', out);
            else
                fprintf(out, " %" PRIu64 "\n", microseconds);
        }
    }
    text_vec_free(&names);
    vec_free(&chain);
}
