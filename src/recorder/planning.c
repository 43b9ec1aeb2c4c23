#include "recorder/planning.h"

#include <fcntl.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/threads.h"
#include "binary/patch/choice.h"
#include "binary/patch/rewrite.h"
#include "recorder/catalog.h"
#include "recorder/causal/function_points.h"
#include "recorder/pool.h"
#include "recorder/procfs.h"
#include "runtime/sys.h"

/* A machine has only 4,096 by default, and a test suite may run more programs than that. */
#define MAX_SEGMENTS 256

struct known_file {
    struct wire_answer answer;
    void *segment; /* NULL while the plan is in `spilled`, or if there is none */
    byte_vec spilled;
};

struct planning {
    const struct settings *settings;
    struct wire_control *control;
    pthread_mutex_t lock; /* for `done` */
    planned_files done;
    _Atomic bool has_done;
    pthread_mutex_t at_work; /* for all that follows */
    struct choice *choice;
    char *choice_failure;
    struct function_points *points; /* if there are any, they are all that gets probes */
    VEC(struct known_file) files;
    struct map by_identity; /* index + 1 */
    size_t segment_count, next_to_spill;
    uint32_t next_site;
};

static byte_vec encode_plan(const struct plan *plan)
{
    const struct wire_plan counts = {(uint32_t)plan->patches.count,
                                     (uint32_t)plan->module_distances.count};
    byte_vec bytes = {0};

    bytes_add(&bytes, &counts, sizeof(counts));
    vec_each (patch, &plan->patches) {
        struct wire_patch sent = {patch->address, patch->function, patch->size,
                                  patch->image_distance_at, .is_undone = patch->is_undone};

        _Static_assert(sizeof(sent.bytes) == sizeof(patch->bytes), "a patch's size");
        memcpy(sent.bytes, patch->bytes, sizeof(sent.bytes));
        memcpy(sent.original, patch->original, sizeof(sent.original));
        bytes_add(&bytes, &sent, sizeof(sent));
    }
    bytes_add(&bytes, plan->module_distances.items, counts.distance_count * sizeof(uint32_t));
    bytes_add(&bytes, plan->image.items, plan->image.count);
    return bytes;
}

static void count_skipped(const struct planned_module *module, struct planned *planned)
{
    struct map tally = {0};
    const char *commonest = NULL;
    uint32_t most = 0;

    vec_each (verdict, &module->verdicts) {
        planned->wanted_count += verdict->was_wanted;
        if (!verdict->was_wanted || verdict->is_timed || verdict->is_covered)
            continue;

        uint64_t key = hash_bytes(verdict->reason, strlen(verdict->reason), 0);
        uint32_t count = map_get(&tally, key) + 1;
        map_put(&tally, key, count);
        commonest = count > most ? verdict->reason : commonest;
        most = MAX(most, count);
        planned->skipped_count++;
    }
    planned->commonest_obstacle = commonest ? must_strdup(commonest) : NULL;
    planned->skipped_parts = module->plan.skipped_loops + module->plan.skipped_blocks;
    map_free(&tally);
}

static int plan_file(struct planning *planning, int fd, bool is_executable, struct planned *planned,
                     struct known_file *known)
{
    struct planned_module module;
    int status = planning->points
                     ? function_points_plan(planning->points, &module, planning->choice, dup(fd),
                                            planned->path, is_executable)
                     : choice_plan_module(&module, planning->choice, dup(fd), planned->path,
                                          is_executable, NULL);

    planned->counts_progress = planning->points;
    if (!status)
        count_skipped(&module, planned);
    if (!status && module.plan.site_count) {
        known->spilled = encode_plan(&module.plan);
        bytes_add(&planned->image, module.plan.image.items, module.plan.image.count);
    }
    planned_module_free(&module);
    return status;
}

static int read_file(struct planning *planning, int fd, const char *build_id,
                     const struct wire_question *question, struct planned *planned,
                     struct known_file *known)
{
    struct elf_file file;
    uint64_t address;
    int status = fd < 0 ? error_set(-fd, "cannot open it: %s", strerror(-fd))
                        : elf_file_open(&file, dup(fd), planned->path, build_id);

    if (status)
        return status;
    if (question->is_rewritten)
        status = rewrite_read_image(&file, &planned->image, &address);
    elf_file_close(&file);
    if (question->is_rewritten && planning->points)
        function_points_pass_over(planning->points, planned->path);
    if (!status && question->is_rewritten &&
        rewrite_image_checksum(&planned->image) != question->checksum)
        status = error_set(ESTALE, "it was rewritten again after the program had loaded it");
    if (!question->is_rewritten)
        status = plan_file(planning, fd, question->is_executable, planned, known);
    if (status || !planned->image.count)
        return status;

    uint32_t count = ((const struct probe_header *)planned->image.items)->sites.count;
    if (!count)
        vec_free(&planned->image);
    if (count > WIRE_SITE_MASK - planning->next_site)
        return error_set(ENOSPC, "the run has %u probes already", planning->next_site);
    planned->first_site = known->answer.first_site = planning->next_site;
    known->answer.site_count = count;
    planning->next_site += count;
    return 0;
}

static void spill_one(struct planning *planning)
{
    struct known_file *file;

    do
        file = &planning->files.items[planning->next_to_spill++ % planning->files.count];
    while (!file->segment);
    bytes_add(&file->spilled, file->segment, file->answer.segment_size);
    shmdt(file->segment);
    file->segment = NULL;
    planning->segment_count--;
}

/* If this fails, the process finds no segment, and says so. */
static void share_plan(struct planning *planning, struct known_file *file)
{
    if (planning->segment_count >= MAX_SEGMENTS)
        spill_one(planning);
    file->answer.segment_size = (uint32_t)file->spilled.count;
    file->segment = pool_create_segment(file->spilled.count, &file->answer.segment);
    if (!file->segment) {
        file->answer.segment = -1;
        return;
    }
    memcpy(file->segment, file->spilled.items, file->spilled.count);
    vec_free(&file->spilled);
    planning->segment_count++;
}

static int open_as_seen_by(const struct wire_process *process, const char *path)
{
    bool is_foreign = process->pid_namespace && process->pid_namespace != procfs_pid_namespace(0);
    int pid = is_foreign ? procfs_find_foreign(process->pid_namespace, process->pid) : process->pid;
    int fd = procfs_open_module(pid, path);

    return fd >= 0 ? fd : file_open_regular(path);
}

static uint64_t identity_of(int fd, const struct wire_question *question)
{
    struct stat file = {0};

    if (fd >= 0)
        fstat(fd, &file);

    const uint64_t parts[] = {question->module,
                              question->is_executable,
                              question->is_rewritten,
                              question->checksum,
                              file.st_dev,
                              file.st_ino,
                              (uint64_t)file.st_size,
                              ns_of_timespec(file.st_mtim)};
    return hash_bytes((const char *)parts, sizeof(parts), 0);
}

static struct wire_answer answer_about(struct planning *planning,
                                       const struct wire_process *process,
                                       const struct wire_question *question, const char *build_id,
                                       const char *path)
{
    int fd = open_as_seen_by(process, path);
    uint64_t identity = identity_of(fd, question);

    if (!map_get(&planning->by_identity, identity)) {
        struct planned planned = {.path = must_strdup(path)};
        struct known_file known = {0};

        if (read_file(planning, fd, build_id, question, &planned, &known)) {
            planned.failure = must_strdup(error_message());
            vec_free(&planned.image);
            vec_free(&known.spilled);
        }
        map_put(&planning->by_identity, identity, (uint32_t)vec_push(&planning->files, known) + 1);
        pthread_mutex_lock(&planning->lock);
        vec_push(&planning->done, planned);
        planning->has_done = true;
        pthread_mutex_unlock(&planning->lock);
    }
    if (fd >= 0)
        close(fd);

    struct known_file *file = &planning->files.items[map_get(&planning->by_identity, identity) - 1];
    if (file->spilled.count)
        share_plan(planning, file);
    return file->answer;
}

static void serve(struct planning *planning, struct wire_process *process)
{
    struct wire_question *shared = &process->question;
    uint32_t ticket = shared->asked, category = 0;

    if (ticket == shared->answered || !ticket)
        return;

    const struct wire_question question = {.module = shared->module,
                                           .is_executable = shared->is_executable != 0,
                                           .is_rewritten = shared->is_rewritten != 0,
                                           .checksum = shared->checksum};
    char *name = catalog_read_wire_name(planning->control, question.module, &category);
    char *space = name && category == WIRE_CATEGORY_MODULE ? strchr(name, ' ') : NULL;
    struct wire_answer answer = {0};
    if (space && space[1] == '/' &&
        (question.is_rewritten ||
         (planning->choice &&
          (planning->points ||
           choice_considers_module(planning->choice, space + 1, question.is_executable))))) {
        *space = '\0';
        answer = answer_about(planning, process, &question, name, space + 1);
    }
    free(name);
    shared->answer = answer;
    shared->answered = ticket;
    sys_futex_wake(&shared->answered);
}

static void *work(void *argument)
{
    struct planning *planning = argument;
    struct wire_control *control = planning->control;

    for (;;) {
        uint32_t questions = control->probes.questions, used = control->processes_used;

        /* A process that waited in vain, while we were stopped, has spared the rest that. */
        control->probes.is_served = true;
        pthread_mutex_lock(&planning->at_work);
        for (uint32_t index = 0; index < MIN(used, WIRE_MAX_PROCESSES); index++)
            serve(planning, &control->processes[index]);
        pthread_mutex_unlock(&planning->at_work);
        sys_futex_wait(&control->probes.questions, questions, NS_PER_S);
    }
    return NULL;
}

struct planning *planning_start(const struct settings *settings, struct wire_control *control)
{
    struct planning *planning = must_calloc(1, sizeof(*planning));

    *planning = (struct planning){settings, control, .next_site = WIRE_SITE_FIRST};
    pthread_mutex_init(&planning->lock, NULL);
    pthread_mutex_init(&planning->at_work, NULL);
    if (function_points_are_wanted(settings))
        planning->points = function_points_create(settings);
    if ((planning->points || choice_is_wanted(settings)) &&
        choice_create(&planning->choice, settings)) {
        planning->choice = NULL;
        planning->choice_failure = must_strdup(error_message());
    }
    control->probes.is_served = !thread_start(NULL, work, planning);
    return planning;
}

planned_files planning_take(struct planning *planning)
{
    planned_files done = {0};

    if (!planning->has_done)
        return done;
    pthread_mutex_lock(&planning->lock);
    done = planning->done;
    planning->done = (planned_files){0};
    planning->has_done = false;
    pthread_mutex_unlock(&planning->lock);
    return done;
}

static bool stop_work(struct planning *planning)
{
    struct timespec deadline = timespec_of_ns(clock_ns(CLOCK_REALTIME) + NS_PER_S);

    return !pthread_mutex_timedlock(&planning->at_work, &deadline);
}

bool planning_explain_nothing(struct planning *planning, char **why, char **fix)
{
    if (!stop_work(planning))
        return false;
    if (planning->choice) {
        choice_explain_nothing(planning->choice, why, fix);
    } else {
        *why = must_strdup(planning->choice_failure);
        *fix = must_strdup("correct the setting");
    }
    pthread_mutex_unlock(&planning->at_work);
    return true;
}

void planning_explain_points(struct planning *planning, struct catalog *catalog)
{
    if (stop_work(planning)) {
        function_points_explain(planning->points, catalog);
        pthread_mutex_unlock(&planning->at_work);
    }
}

text_vec planning_idle_patterns(struct planning *planning)
{
    text_vec sentences = {0};

    if (planning->choice && stop_work(planning)) {
        sentences = choice_idle_patterns(planning->choice);
        pthread_mutex_unlock(&planning->at_work);
    }
    return sentences;
}
