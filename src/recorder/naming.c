#include "recorder/naming.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/threads.h"
#include "binary/symbols.h"

/* A build or a test suite runs thousands of programs; their symbols need not all stay in memory. */
#define MAX_OPEN_MODULES 256
/* With no CPU to spare, inflating takes at most about this part of the time since the start. */
#define INFLATING_PART 500
#define INFLATING_NS_PER_BYTE 3

struct module {
    struct symbols *symbols;
    uint64_t last_use;
    bool is_unreadable;
    naming_jobs put_off;
};

struct naming {
    const char *debug_folders;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    naming_jobs asked, done;
    size_t unfinished; /* answers that are still to come */
    bool has_thread, is_ending;
    /* The worker's own. */
    VEC(struct module) modules;
    id_vec unread_modules;
    size_t open_count;
    uint64_t uses, start_ns, inflated_bytes;
};

/* The count of threads that are running or ready includes this one. */
static bool has_spare_cpu(void)
{
    cpu_set_t allowed[8];
    char text[128], *slash;

    if (!file_read_text(text, sizeof(text), "/proc/loadavg") || !(slash = strchr(text, '/')) ||
        sched_getaffinity(0, sizeof(allowed), allowed))
        return true;
    *slash = '\0';

    const char *ready = strrchr(text, ' ');
    return !ready || strtol(ready, NULL, 10) <= CPU_COUNT_S(sizeof(allowed), allowed);
}

static bool can_afford(const struct naming *naming, const struct symbols *symbols)
{
    uint64_t bytes = naming->inflated_bytes + symbols_unread_bytes(symbols);
    uint64_t age_ns = clock_ns(CLOCK_MONOTONIC) - naming->start_ns;

    return !naming->has_thread || bytes * INFLATING_NS_PER_BYTE <= age_ns / INFLATING_PART ||
           has_spare_cpu();
}

static void read_rest(struct naming *naming, struct symbols *symbols)
{
    naming->inflated_bytes += symbols_unread_bytes(symbols);
    symbols_read_rest(symbols);
}

static void close_least_used(struct naming *naming)
{
    struct module *oldest = NULL;

    vec_each (module, &naming->modules)
        if (module->symbols && !module->put_off.count &&
            (!oldest || module->last_use < oldest->last_use))
            oldest = module;
    if (!oldest)
        return;
    symbols_close(oldest->symbols);
    oldest->symbols = NULL;
    naming->open_count--;
}

/* Gives whether a fuller answer is to follow. */
static bool do_job(struct naming *naming, struct naming_job *job)
{
    struct module *module = vec_at(&naming->modules, job->module);

    if (!module->symbols && !module->is_unreadable) {
        if (naming->open_count >= MAX_OPEN_MODULES)
            close_least_used(naming);
        module->is_unreadable = symbols_open_quickly(&module->symbols, job->fd, job->path,
                                                     job->build_id, naming->debug_folders) != 0;
        naming->open_count += !module->is_unreadable;
        job->failure = module->is_unreadable ? must_strdup(error_message()) : NULL;
    }
    module->last_use = ++naming->uses;
    if (!module->symbols)
        return false;
    if (symbols_unread_bytes(module->symbols) && !module->put_off.count) {
        if (can_afford(naming, module->symbols))
            read_rest(naming, module->symbols);
        else
            vec_push(&naming->unread_modules, job->module);
    }

    bool is_put_off = symbols_unread_bytes(module->symbols);
    if (is_put_off)
        vec_push(&module->put_off, *job);
    job->frames = symbols_describe(module->symbols, job->address);
    return is_put_off;
}

/* Called with the lock held. The jobs of each module that it reads are asked again. */
static void catch_up(struct naming *naming)
{
    bool is_ending = naming->is_ending;
    size_t kept = 0;

    vec_each (id, &naming->unread_modules) {
        struct module *module = &naming->modules.items[*id];

        pthread_mutex_unlock(&naming->lock);
        if (is_ending || can_afford(naming, module->symbols))
            read_rest(naming, module->symbols);
        pthread_mutex_lock(&naming->lock);
        if (symbols_unread_bytes(module->symbols)) {
            naming->unread_modules.items[kept++] = *id;
            continue;
        }
        vec_each (job, &module->put_off) {
            job->fd = -1;
            vec_push(&naming->asked, *job);
        }
        vec_free(&module->put_off);
    }
    naming->unread_modules.count = kept;
}

/* Called with the lock held. */
static void do_asked(struct naming *naming)
{
    naming_jobs jobs = naming->asked;

    naming->asked = (naming_jobs){0};
    vec_each (job, &jobs) {
        pthread_mutex_unlock(&naming->lock);

        bool is_put_off = do_job(naming, job);
        pthread_mutex_lock(&naming->lock);
        vec_push(&naming->done, *job);
        naming->unfinished -= !is_put_off;
    }
    vec_free(&jobs);
    pthread_cond_broadcast(&naming->changed);
}

static void *work(void *argument)
{
    struct naming *naming = argument;

    pthread_mutex_lock(&naming->lock);
    for (;;) {
        struct timespec next_second =
            timespec_of_ns((clock_ns(CLOCK_REALTIME) / NS_PER_S + 1) * NS_PER_S);

        if (naming->asked.count)
            do_asked(naming);
        else if (!naming->unread_modules.count)
            pthread_cond_wait(&naming->changed, &naming->lock);
        else if (naming->is_ending ||
                 pthread_cond_timedwait(&naming->changed, &naming->lock, &next_second))
            catch_up(naming);
    }
    return NULL;
}

struct naming *naming_start(const char *debug_folders)
{
    struct naming *naming = must_calloc(1, sizeof(*naming));

    naming->debug_folders = debug_folders;
    naming->start_ns = clock_ns(CLOCK_MONOTONIC);
    pthread_mutex_init(&naming->lock, NULL);
    pthread_cond_init(&naming->changed, NULL);
    naming->has_thread = !thread_start(NULL, work, naming);
    return naming;
}

void naming_ask(struct naming *naming, struct naming_job job)
{
    pthread_mutex_lock(&naming->lock);
    vec_push(&naming->asked, job);
    naming->unfinished++;
    pthread_cond_broadcast(&naming->changed);
    if (!naming->has_thread)
        do_asked(naming);
    pthread_mutex_unlock(&naming->lock);
}

naming_jobs naming_take(struct naming *naming)
{
    pthread_mutex_lock(&naming->lock);

    naming_jobs done = naming->done;
    naming->done = (naming_jobs){0};
    pthread_mutex_unlock(&naming->lock);
    return done;
}

bool naming_wait(struct naming *naming, uint64_t timeout_ns)
{
    struct timespec deadline = timespec_of_ns(clock_ns(CLOCK_REALTIME) + timeout_ns);

    pthread_mutex_lock(&naming->lock);
    naming->is_ending = true;
    pthread_cond_broadcast(&naming->changed);
    while (naming->unfinished &&
           !pthread_cond_timedwait(&naming->changed, &naming->lock, &deadline))
        ;

    bool finished = !naming->unfinished;
    pthread_mutex_unlock(&naming->lock);
    return finished;
}
