#include "recorder/naming.h"

#include <pthread.h>
#include <signal.h>

#include "base/clock.h"
#include "base/error.h"
#include "binary/symbols.h"

/* A build or a test suite runs thousands of programs; their symbols need not all stay in memory. */
#define MAX_OPEN_MODULES 256

struct module {
    struct symbols *symbols;
    uint64_t last_use;
    bool is_unreadable;
};

struct naming {
    const char *debug_folders;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    naming_jobs asked, done;
    size_t unfinished;
    bool has_thread;
    /* The worker's own. */
    VEC(struct module) modules;
    size_t open_count;
    uint64_t uses;
};

static void close_least_used(struct naming *naming)
{
    struct module *oldest = NULL;

    vec_each (module, &naming->modules)
        if (module->symbols && (!oldest || module->last_use < oldest->last_use))
            oldest = module;
    if (!oldest)
        return;
    symbols_close(oldest->symbols);
    oldest->symbols = NULL;
    naming->open_count--;
}

static void do_job(struct naming *naming, struct naming_job *job)
{
    struct module *module = vec_at(&naming->modules, job->module);

    if (!module->symbols && !module->is_unreadable) {
        if (naming->open_count >= MAX_OPEN_MODULES)
            close_least_used(naming);
        module->is_unreadable = symbols_open(&module->symbols, job->fd, job->path, job->build_id,
                                             naming->debug_folders) != 0;
        naming->open_count += !module->is_unreadable;
        job->failure = module->is_unreadable ? must_strdup(error_message()) : NULL;
    }
    module->last_use = ++naming->uses;
    if (module->symbols)
        job->frames = symbols_describe(module->symbols, job->address);
}

/* Called with the lock held. */
static void do_asked(struct naming *naming)
{
    naming_jobs jobs = naming->asked;

    naming->asked = (naming_jobs){0};
    vec_each (job, &jobs) {
        pthread_mutex_unlock(&naming->lock);
        do_job(naming, job);
        pthread_mutex_lock(&naming->lock);
        vec_push(&naming->done, *job);
        naming->unfinished--;
    }
    vec_free(&jobs);
    pthread_cond_broadcast(&naming->changed);
}

static void *work(void *argument)
{
    struct naming *naming = argument;

    pthread_mutex_lock(&naming->lock);
    for (;;) {
        while (!naming->asked.count)
            pthread_cond_wait(&naming->changed, &naming->lock);
        do_asked(naming);
    }
    return NULL;
}

struct naming *naming_start(const char *debug_folders)
{
    struct naming *naming = must_calloc(1, sizeof(*naming));
    sigset_t all, before;
    pthread_t thread;

    naming->debug_folders = debug_folders;
    pthread_mutex_init(&naming->lock, NULL);
    pthread_cond_init(&naming->changed, NULL);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    naming->has_thread = !pthread_create(&thread, NULL, work, naming);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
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
    while (naming->unfinished &&
           !pthread_cond_timedwait(&naming->changed, &naming->lock, &deadline))
        ;

    bool finished = !naming->unfinished;
    pthread_mutex_unlock(&naming->lock);
    return finished;
}
