#include "analysis/parallel/subjects.h"

#include "analysis/profile.h"
#include "base/text.h"

/* A caller stands for its helper if it spends this share of its time there. */
#define WRAPPER_SHARE 0.8

struct function_facts {
    bool is_library;
    bool has_own_frame, has_many_callers, starts_thread;
    uint32_t caller;
    uint64_t total_ns;
};

/* By name, since the user's own code may be installed beside these. */
static bool is_library(const struct function *function)
{
    static const char *const modules[] = {
        "[",       "ld-",         "linux-vdso",  "libc.so",     "libc-",       "libm.so",
        "libm-",   "libmvec",     "libpthread",  "librt",       "libgcc",      "libstdc++",
        "libc++",  "libgfortran", "libquadmath", "libgomp",     "libomp",      "libiomp",
        "libimf",  "libsvml",     "libblas",     "libopenblas", "liblapack",   "libmkl",
        "libfftw", "libmpi",      "libopen-",    "mca_",        "libuc",       "libfabric",
        "libpmix", "libevent",    "liboshmem",   "libkokkos",   "libjemalloc", "libtcmalloc",
        "libcuda", "libamdhip",   "libhsa",      OUR_LIBRARIES, NULL};
    static const char *const names[] = {"std::", "__gnu_cxx::", "Kokkos::", "_mm", "_start", NULL};

    return !*function->module || text_starts_with_any(basename(function->module), modules) ||
           text_starts_with_any(function->name, names) || text_ends_with(function->name, "@plt");
}

bool subject_is_outermost(const char *name)
{
    return !strcmp(name, "main") || !strcmp(name, "MAIN__") || strstr(name, "_omp_fn") ||
           strstr(name, "omp_outlined");
}

/* Leaves the user's frames in `match`, the outermost first. */
static void list_own_frames(struct subjects *subjects, uint32_t stack)
{
    struct stack_match *match = &subjects->match;
    size_t kept = 0;

    stack_match(match, subjects->run, NULL, &(struct path_samples){.stack = stack});
    vec_each (frame, &match->frames)
        if (!subjects->functions[frame->function].is_library)
            match->frames.items[kept++] = *frame;
    match->frames.count = kept;
}

static void note_call(struct subjects *subjects, uint32_t caller, uint32_t callee, uint64_t ns)
{
    struct function_facts *facts = &subjects->functions[callee];
    uint32_t link = map_get(&subjects->call_links, map_pair(caller, callee));

    if (!link) {
        link = 1 + (uint32_t)vec_push(&subjects->call_ns, 0);
        map_put(&subjects->call_links, map_pair(caller, callee), link);
    }
    *vec_at(&subjects->call_ns, link - 1) += ns;
    facts->has_many_callers |= facts->caller && facts->caller != caller;
    facts->caller = caller;
}

static void note_stack(struct subjects *subjects, uint32_t stack, uint64_t ns)
{
    list_own_frames(subjects, stack);
    vec_each (frame, &subjects->match.frames) {
        struct function_facts *facts = &subjects->functions[frame->function];

        facts->has_own_frame |= !frame->is_inlined;
        facts->total_ns += ns;
        if (frame == subjects->match.frames.items)
            facts->starts_thread = true;
        else if (frame[-1].function != frame->function)
            note_call(subjects, frame[-1].function, frame->function, ns);
    }
}

void subjects_start(struct subjects *subjects, const struct profile *profile)
{
    const struct run *run = profile->run;
    bool *is_noted = must_calloc(run->paths.count, sizeof(bool));

    *subjects =
        (struct subjects){run, must_calloc(run->functions.count, sizeof(struct function_facts)),
                          .by_stack = must_calloc(run->stacks.count, sizeof(uint32_t))};
    for (size_t i = 0; i < run->functions.count; i++)
        subjects->functions[i].is_library = !i || is_library(&run->functions.items[i]);
    for (uint32_t stack = 1; stack < run->stacks.count; stack++) {
        uint32_t path = run->stacks.items[stack].path;

        if (profile->path_ns[path] && !is_noted[path])
            note_stack(subjects, stack, profile->path_ns[path]);
        is_noted[path] = true;
    }
    free(is_noted);
}

static bool wraps(struct subjects *subjects, uint32_t caller, uint32_t callee)
{
    const struct function_facts *facts = &subjects->functions[caller];
    uint32_t link = map_get(&subjects->call_links, map_pair(caller, callee));

    return link && !facts->starts_thread &&
           !subject_is_outermost(subjects->run->functions.items[caller].name) &&
           (double)*vec_at(&subjects->call_ns, link - 1) >= WRAPPER_SHARE * (double)facts->total_ns;
}

static uint32_t choose(struct subjects *subjects, uint32_t stack)
{
    list_own_frames(subjects, stack);

    const struct stack_frame *frames = subjects->match.frames.items;
    size_t count = subjects->match.frames.count;
    if (!count)
        return 0;

    uint32_t subject = frames[count - 1].function;
    for (size_t at = count - 1; at; at--) {
        if (!frames[at].is_inlined && !subjects->functions[frames[at].function].has_many_callers)
            break;
        if (wraps(subjects, frames[at - 1].function, frames[at].function))
            subject = frames[at - 1].function;
    }
    return subject;
}

uint32_t subject_of_stack(struct subjects *subjects, uint32_t stack)
{
    if (!subjects->by_stack[stack])
        subjects->by_stack[stack] = 1 + choose(subjects, stack);
    return subjects->by_stack[stack] - 1;
}

bool subject_is_inlined(const struct subjects *subjects, uint32_t function)
{
    return !subjects->functions[function].has_own_frame;
}

void subjects_free(struct subjects *subjects)
{
    free(subjects->functions);
    free(subjects->by_stack);
    map_free(&subjects->call_links);
    vec_free(&subjects->call_ns);
    stack_match_free(&subjects->match);
}
