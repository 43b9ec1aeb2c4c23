#include "recorder/counter_list.h"

#include "base/error.h"
#include "recorder/counter_probe.h"

#define TRIAL_PERIOD 100000000

int counter_list(void (*visit)(void *context, const struct counter_listing *listing), void *context)
{
    struct counter_obstacle obstacle = {0};
    text_vec names = {0};

    counter_names_list(&names);
    if (!names.count && !counter_names_load(&obstacle))
        return error_set(ENOENT, "%s; %s", obstacle.why, obstacle.fix);
    vec_each (name, &names) {
        struct counter_definition counted;

        if (counter_define(*name, &counted))
            counter_obstruct(&counted.obstacle, "add one that papi_native_avail lists",
                             "it needs a qualifier");

        struct counter_definition sampled = counted;
        counter_probe_alone(&counted, 0);
        counter_probe_alone(&sampled, TRIAL_PERIOD);
        visit(context, &(struct counter_listing){.name = *name,
                                                 .description = counted.description,
                                                 .is_available = !*counted.obstacle.why,
                                                 .can_overflow = !*sampled.obstacle.why,
                                                 .why_not = counted.obstacle.why,
                                                 .fix = counted.obstacle.fix});
    }
    text_vec_free(&names);
    return 0;
}
