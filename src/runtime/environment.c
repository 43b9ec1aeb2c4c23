#include "runtime/environment.h"

#include <string.h>
#include <unistd.h>

#include "runtime/sys.h"

#define PRELOAD "LD_PRELOAD"
#define OUR_LIBRARIES "/libsonde-"
/* ASan refuses to start behind another preloaded library unless told that it may. */
#define ASAN "ASAN_OPTIONS"
#define ASAN_MAY_COME_SECOND "verify_asan_link_order=0"
/* These stay visible: the vendor's libraries read them when the program first uses a GPU. */
#define CUDA_INJECTION "CUDA_INJECTION64_PATH"
#define NVTX_INJECTION "NVTX_INJECTION64_PATH"
#define SPM_BETA "ROCPROFILER_SPM_BETA_ENABLED"
#define OUR_VARIABLES 6

static const char *after(const char *text, const char *start)
{
    while (*start)
        if (*text++ != *start++)
            return NULL;
    return text;
}

static const char *value_if_named(const char *entry, const char *name)
{
    const char *rest = after(entry, name);

    return rest && *rest == '=' ? rest + 1 : NULL;
}

static size_t count_entries(char *const environment[])
{
    size_t count = 0;

    while (environment && environment[count])
        count++;
    return count;
}

const char *environment_find(char *const environment[], const char *name)
{
    for (; environment && *environment; environment++)
        if (value_if_named(*environment, name))
            return value_if_named(*environment, name);
    return NULL;
}

static char *append(char *out, const char *text)
{
    size_t size = strlen(text);

    memcpy(out, text, size + 1);
    return out + size;
}

/* Writes NAME=first:second at `*text` and moves past it. Either part may be NULL. */
static char *make_entry(char **text, const char *name, const char *first, const char *second)
{
    char *entry = *text, *out = append(append(entry, name), "=");

    out = append(append(out, first ? first : ""), first && second ? ":" : "");
    *text = append(out, second ? second : "") + 1;
    return entry;
}

size_t environment_room(char *const environment[], const struct wire_settings *settings)
{
    size_t count = count_entries(environment);
    size_t ours = strlen(settings->preload) + sizeof(ASAN_MAY_COME_SECOND) + 1;
    size_t text = 256 + WIRE_HANDLE_SIZE + ours + 2 * strlen(settings->cuda_injection);

    for (size_t i = 0; i < count; i++)
        if (value_if_named(environment[i], PRELOAD) || value_if_named(environment[i], ASAN))
            text += ours + strlen(environment[i]);
    return count + OUR_VARIABLES + 1 + text / sizeof(char *);
}

char *const *environment_with_ours(char *const environment[], const struct wire_settings *settings,
                                   const char *handle, char **room)
{
    size_t count = count_entries(environment);
    char *text = (char *)(room + count + OUR_VARIABLES + 1), **out = room;

    /* The second is ldd at work, which would list our library. */
    if (environment_find(environment, WIRE_HANDLE_VARIABLE) ||
        environment_find(environment, "LD_TRACE_LOADED_OBJECTS"))
        return environment;
    for (size_t i = 0; i < count; i++) {
        const char *preload = value_if_named(environment[i], PRELOAD);
        const char *asan = value_if_named(environment[i], ASAN);

        if (settings->gpu.enables_spm && value_if_named(environment[i], SPM_BETA))
            continue;
        *out++ = preload ? make_entry(&text, PRELOAD, settings->preload, preload)
                 : asan  ? make_entry(&text, ASAN, ASAN_MAY_COME_SECOND, asan)
                         : environment[i];
    }
    if (!environment_find(environment, PRELOAD))
        *out++ = make_entry(&text, PRELOAD, settings->preload, NULL);
    if (!environment_find(environment, ASAN))
        *out++ = make_entry(&text, ASAN, ASAN_MAY_COME_SECOND, NULL);
    if (*settings->cuda_injection && !environment_find(environment, CUDA_INJECTION))
        *out++ = make_entry(&text, CUDA_INJECTION, settings->cuda_injection, NULL);
    if (*settings->cuda_injection && !environment_find(environment, NVTX_INJECTION))
        *out++ = make_entry(&text, NVTX_INJECTION, settings->cuda_injection, NULL);
    if (settings->gpu.enables_spm)
        *out++ = make_entry(&text, SPM_BETA, "1", NULL);
    *out++ = make_entry(&text, WIRE_HANDLE_VARIABLE, handle, NULL);
    *out = NULL;
    return room;
}

/* These two give what is left of a list once ours are off its front; NULL if that was all of it. */
static const char *without_our_libraries(const char *list)
{
    for (;;) {
        bool is_ours = false;
        const char *end = list;

        for (; *end && *end != ':' && *end != ' '; end++)
            is_ours = *end == '/' ? after(end, OUR_LIBRARIES) != NULL : is_ours;
        if (!is_ours)
            return list;
        if (!*end)
            return NULL;
        list = end + 1;
    }
}

static const char *without_our_option(const char *options)
{
    const char *rest = after(options, ASAN_MAY_COME_SECOND);

    return !rest ? options : *rest == ':' ? rest + 1 : *rest ? options : NULL;
}

/* Makes a new array: Go finds the auxiliary vector by walking to the end of the first one. */
void environment_hide_ours(void)
{
    size_t count = count_entries(environ), size = (count + 1) * sizeof(char *);

    for (size_t i = 0; i < count; i++)
        size += strlen(environ[i]) + 1;

    char **visible = sys_allocate(size), **out = visible;
    if (!visible)
        return;

    char *text = (char *)(visible + count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *preload = value_if_named(environ[i], PRELOAD);
        const char *asan = value_if_named(environ[i], ASAN);
        const char *rest = preload ? without_our_libraries(preload)
                           : asan  ? without_our_option(asan)
                                   : NULL;

        if (rest)
            *out++ = make_entry(&text, preload ? PRELOAD : ASAN, NULL, rest);
        else if (!preload && !asan && !value_if_named(environ[i], WIRE_HANDLE_VARIABLE))
            *out++ = environ[i];
    }
    environ = visible;
}
