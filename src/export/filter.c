#include "export/filter.h"

#include "export/json_values.h"

static char *cpu_text(const struct profile *profile)
{
    if (profile->user_ns)
        return must_format("%s (%s system)", duration(profile_cpu_ns(profile)).text,
                           text_of_duration(seconds_of_ns(profile->system_ns - 1)).text);
    return profile->sampled_cpu_ns
               ? must_format("~%s from samples", duration(profile->sampled_cpu_ns).text)
               : must_strdup("unknown");
}

void text_put_filter(const struct page *page)
{
    const struct profile *profile = page->profile;
    char *flags = selection_flags(profile->health.filter), *cpu = cpu_text(profile);

    put_line(page, false, "  only %s", flags);
    put_line(page, false, "  wall %s, CPU %s, %s %s%s%s",
             profile->wall_ns ? duration(profile->wall_ns).text : "unknown", cpu,
             text_of_count(profile->threads).text, plural(profile->threads, "thread", "threads"),
             profile->peak_memory ? ", peak memory " : "",
             profile->peak_memory ? text_of_size((double)profile->peak_memory).text : "");
    free(flags);
    free(cpu);
}

json_t *json_of_filter(const struct profile *profile)
{
    if (!profile->health.filter)
        return json_null();

    char *flags = selection_flags(profile->health.filter);
    json_t *filter = string(flags);
    free(flags);
    return filter;
}
