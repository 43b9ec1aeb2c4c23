#include "recorder/session.h"

#include "base/secrets.h"
#include "recorder/gpu_counting.h"
#include "recorder/gpu_metrics.h"

/* Every track needs a process, so this one has those of the whole node. */
#define FIRST_PROCESS 1

uint32_t session_track(struct session *session, uint32_t id, const struct process *process,
                       enum track_kind kind, uint64_t number, uint64_t device, const char *name)
{
    id = id ? id : ++session->track_count;
    WRITER_RECORD(
        &session->writer,
        RECORD_TRACK, [TRACK_ID] = id, [TRACK_PROCESS] = process ? process->id : FIRST_PROCESS,
        [TRACK_KIND] = kind, [TRACK_NUMBER] = number, [TRACK_DEVICE] = device,
        [TRACK_NAME] = catalog_string(&session->catalog, name));
    return id;
}

void session_define_process(struct session *session, const struct process *process,
                            const char *command, size_t size)
{
    byte_vec masked = secrets_mask(command, size);

    writer_add_record(&session->writer,
                      &(struct record){RECORD_PROCESS,
                                       {[PROCESS_ID] = process->id,
                                        [PROCESS_PID] = (uint32_t)process->pid,
                                        [PROCESS_PARENT_PID] = (uint32_t)process->parent_pid,
                                        [PROCESS_LAUNCH] = process->launch,
                                        [PROCESS_TICK] = process->start_tick,
                                        [PROCESS_RANK] = (uint64_t)MAX(process->rank, -1) + 1,
                                        [PROCESS_RANK_COUNT] = process->rank_count},
                                       (char *)masked.items,
                                       masked.count});
    vec_free(&masked);
}

void session_see_pauses(struct session *session, struct process *process)
{
    struct pause_watch *watch = &process->pauses;
    uint64_t changes = process->slot->pause_changes - watch->changes;

    if (!changes || session->writer.folding)
        return;

    uint64_t paused = process->slot->paused_tick, resumed = process->slot->resumed_tick;
    bool is_paused = paused > resumed;
    /* Only the latest pause has its times. Any others came after the last change that was seen. */
    uint64_t start = watch->since                    ? watch->since
                     : changes > (is_paused ? 1 : 2) ? MAX(watch->tick, process->start_tick)
                                                     : paused;

    *watch =
        (struct pause_watch){watch->changes + changes, MAX(paused, resumed), is_paused ? start : 0};
    if (!is_paused)
        WRITER_RECORD(&session->writer, RECORD_PAUSE, [PAUSE_PROCESS] = process->id,
                      [PAUSE_START_TICK] = start, [PAUSE_END_TICK] = resumed);
}

void session_name_thread(struct session *session, struct thread *thread, const char *name)
{
    if (thread->is_ours || (thread->track && *thread->name && !strcmp(thread->name, name)))
        return;
    *(char *)mempcpy(thread->name, name, strnlen(name, sizeof(thread->name) - 1)) = '\0';
    thread->track = session_track(session, thread->track, thread->process, TRACK_THREAD,
                                  (uint32_t)thread->tid, 0, thread->name);
}

void session_define_device(struct session *session, const struct process *process,
                           const struct gpu_identity *identity)
{
    WRITER_RECORD(&session->writer, RECORD_DEVICE, [DEVICE_PROCESS] = process ? process->id : 0,
                  [DEVICE_ORDINAL] = identity->ordinal, [DEVICE_PCI] = identity->pci,
                  [DEVICE_NAME] = catalog_string(&session->catalog, identity->name),
                  [DEVICE_VENDOR] = catalog_string(&session->catalog, identity->vendor));
    if (!process)
        return;
    gpu_metrics_see_use(session, identity->pci);
    gpu_counting_see_use(session, identity->pci);
}

uint32_t session_gpu_track(struct session *session, const struct gpu_identity *identity)
{
    session_define_device(session, NULL, identity);
    return session_track(session, 0, NULL, TRACK_GPU_METRICS, 0, identity->ordinal, NULL);
}
