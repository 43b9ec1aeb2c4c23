#include "plugins/forward/forward.h"

#include <dlfcn.h>
#include <errno.h>

#include "base/hash.h"
#include "plugins/forward/segment.h"

#define RECENT_CALLERS 32

FIRST_GLIBC_VERSION(dlclose);

static FORWARD_TLS bool is_inside;
/* Where dlopen has given libraries scopes of their own, the target depends on the caller. */
static FORWARD_TLS struct recent_caller {
    const void *caller;
    const struct wrapped *function;
    void *target;
} recent_callers[RECENT_CALLERS];
static _Atomic uintptr_t library_start, library_size;

static void *open_file_of(const void *address)
{
    Dl_info place;

    return dladdr(address, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static void *find_and_close(void *file, const char *symbol)
{
    void *found = file ? dlsym(file, symbol) : NULL;

    if (file)
        dlclose(file);
    return found;
}

struct nth_file {
    size_t left;
    const char *path;
};

static int take_nth_file(struct dl_phdr_info *module, size_t info_size, void *context)
{
    struct nth_file *file = context;

    (void)info_size;
    file->path = module->dlpi_name;
    return !file->left--;
}

/* After a tail call, the return address is not in the file that made the call. */
static void *find_in_any_scope(const char *symbol)
{
    void *found = NULL;

    for (size_t index = 1; !found; index++) {
        struct nth_file file = {.left = index};

        if (!dl_iterate_phdr(take_nth_file, &file))
            break;
        found = find_and_close(dlopen(file.path, RTLD_LAZY | RTLD_NOLOAD), symbol);
    }
    return found;
}

void *forward_find_beside(const struct call *call, const char *symbol)
{
    void *found = find_and_close(open_file_of(call->target), symbol);

    dlerror();
    return found;
}

/* Sets the call's target, or leaves it NULL. False if that is no function of our library. */
static bool search(struct call *call, struct recent_caller *recent)
{
    const char *symbol = call->function->symbol;
    void *for_all = dlsym(RTLD_NEXT, symbol);

    call->target = for_all ? for_all : find_and_close(open_file_of(call->caller), symbol);
    if (!call->target)
        call->target = find_in_any_scope(symbol);

    /* A tool that was preloaded after us stands between us and the library. */
    void *own = !call->target ? NULL
                : for_all     ? dlsym(RTLD_NEXT, forwarded_library.own_symbol)
                              : forward_find_beside(call, forwarded_library.own_symbol);
    if (!own)
        return false;
    /* It stays open, so that what we remember stays true. */
    open_file_of(call->target);
    if (!library_size) {
        struct segment code = segment_of(own);

        library_start = code.start;
        library_size = code.size;
    }
    if (for_all)
        call->function->target = for_all;
    else
        *recent = (struct recent_caller){call->caller, call->function, call->target};
    return true;
}

static bool find_target(struct call *call)
{
    struct recent_caller *recent =
        &recent_callers[hash_word((uintptr_t)call->caller) % RECENT_CALLERS];

    if (recent->caller == call->caller && recent->function == call->function) {
        call->target = recent->target;
        return true;
    }

    int saved_errno = errno;
    bool is_ours = search(call, recent);
    /* The program's next dlerror must not be about our search. */
    dlerror();
    errno = saved_errno;
    return is_ours;
}

struct result forward_with_callbacks(const struct call *call)
{
    const long *w = call->words;

    return ((struct result(*)(FORWARD_REGISTERS, FORWARD_STACK))call->target)(
        w[0], w[1], w[2], w[3], w[4], w[5], call->reals[0], call->reals[1], w[6], w[7], w[8], w[9]);
}

struct result forward(const struct call *call)
{
    is_inside = true;

    struct result result = forward_with_callbacks(call);
    is_inside = false;
    return result;
}

uint32_t forward_name(const struct sonde_runtime *runtime, struct wrapped *function)
{
    uint32_t name = function->name;

    if (unlikely(!name)) {
        name = runtime->name(function->symbol, forwarded_library.category);
        if (name >= WIRE_NAME_FIRST)
            function->name = name;
    }
    return name;
}

/* This is forward_enter, with the words that the wrapper's caller left on the stack. */
struct result forward_entry(FORWARD_REGISTERS, double row, FORWARD_STACK);
struct result forward_entry(FORWARD_REGISTERS, double row, FORWARD_STACK)
{
    struct wrapped *function = (union forwarded_row){.bits = row}.function;
    struct call call = {function,
                        function->target,
                        __builtin_return_address(0),
                        {a, b, c, d, e, f, g, h, i, j},
                        {x, y}};
    bool is_ours = likely(call.target) || find_target(&call);

    /* Only a weak reference in a late module gets here, and alone it would have made no call. */
    if (!call.target)
        return (struct result){0};

    const struct sonde_runtime *runtime = sonde_runtime ? sonde_runtime(WIRE_VERSION) : NULL;
    if (!runtime || !is_ours || is_inside || (uintptr_t)call.caller - library_start < library_size)
        return forward_with_callbacks(&call);
    return trace_call(runtime, &call);
}

__attribute__((constructor)) static void start(void)
{
    unseen_clear_weak_references();
}
