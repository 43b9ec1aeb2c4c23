#include "export/otf2/archive.h"

#include "analysis/health.h"
#include "base/error.h"
#include "base/progress.h"
#include "export/otf2/records.h"
#include "export/otf2/system.h"

#define NS_IN_A_SECOND 1000000000
/* The list of all ranks is one definition, and must fit a chunk. */
#define BYTES_FOR_A_MEMBER 10

struct archive {
    struct otf2_events *events;
    OTF2_Archive *handle;
    struct otf2_definitions definitions;
    OTF2_AttributeList *attributes;
    OTF2_ErrorCode error; /* the first */
    uint64_t next_event, first_time, last_time;
    struct map begun_processes;
};

/* Tells a leak checker that it is left open on purpose. */
static __attribute__((used)) OTF2_Archive *volatile abandoned;

/* Every failure in libotf2 comes here, so what its functions return need not be checked. */
static OTF2_ErrorCode on_error(void *context, __attribute__((unused)) const char *file,
                               __attribute__((unused)) uint64_t line,
                               __attribute__((unused)) const char *function, OTF2_ErrorCode code,
                               __attribute__((unused)) const char *format,
                               __attribute__((unused)) va_list args)
{
    struct archive *archive = context;

    if (!archive->error && code > OTF2_SUCCESS)
        archive->error = code;
    return code;
}

static OTF2_FlushType always_flush(__attribute__((unused)) void *context,
                                   __attribute__((unused)) OTF2_FileType type,
                                   __attribute__((unused)) OTF2_LocationRef location,
                                   __attribute__((unused)) void *caller,
                                   __attribute__((unused)) bool is_final)
{
    return OTF2_FLUSH;
}

/* Refusing a second chunk makes libotf2 write the first. Left alone, it holds 128 MB. */
static void *give_chunk(__attribute__((unused)) void *context,
                        __attribute__((unused)) OTF2_FileType type,
                        __attribute__((unused)) OTF2_LocationRef location, void **chunk,
                        uint64_t size)
{
    return *chunk ? NULL : (*chunk = must_calloc(1, size));
}

static void free_chunk(__attribute__((unused)) void *context,
                       __attribute__((unused)) OTF2_FileType type,
                       __attribute__((unused)) OTF2_LocationRef location, void **chunk,
                       __attribute__((unused)) bool is_final)
{
    free(*chunk);
    *chunk = NULL;
}

/* NULL once the location has no more. */
static const struct otf2_event *peek(struct archive *archive, uint64_t location)
{
    struct spill *spill = &archive->events->spill;
    const struct otf2_event *event =
        archive->next_event < spill->count ? spill_read(spill, archive->next_event) : NULL;

    return event && event->location == location && !archive->error && !spill->error ? event : NULL;
}

static void begin_program(struct archive *archive, OTF2_EvtWriter *writer,
                          const struct run_process *process, uint64_t time)
{
    id_vec words = {0};

    for (size_t i = 1; i < MIN(process->command.count, (size_t)4096); i++)
        vec_push(&words, otf2_string(&archive->definitions, process->command.items[i]));
    otf2.EvtWriter_ProgramBegin(writer, NULL, time,
                                otf2_string(&archive->definitions, run_executable_of(process)),
                                (uint32_t)words.count, words.items);
    vec_free(&words);
}

static void write_events(struct archive *archive, uint64_t index, OTF2_EvtWriter *writer)
{
    struct otf2_events *events = archive->events;
    const struct selection *window = events->selection;
    const struct track *track = &events->run->tracks.items[events->locations.items[index].track];
    const struct run_process *process = &events->run->processes.items[track->process];
    struct otf2_records records = {&archive->definitions, writer,
                                   archive->attributes,   track->process,
                                   events->has_samples,   .context = NO_CONTEXT};
    const struct otf2_event *event = peek(archive, index);
    uint64_t time = event ? event->time : UINT64_MAX;
    /* A process's first thread stands for it. */
    bool is_first =
        track->kind == TRACK_THREAD && event && !map_get(&archive->begun_processes, track->process);

    if (is_first) {
        map_put(&archive->begun_processes, track->process, 1);
        if (process->has_start)
            time = MIN(time, MAX(process->start, window->from));
        begin_program(archive, writer, process, time);
    }
    archive->first_time = MIN(archive->first_time, time);
    for (time = 0; event; archive->next_event++, event = peek(archive, index)) {
        otf2_record(&records, event);
        time = event->time;
        if (!(uint16_t)archive->next_event)
            progress_update(archive->next_event, events->spill.count);
    }
    if (is_first) {
        if (process->has_end)
            time = MAX(time, MIN(process->end, window->to));
        otf2.EvtWriter_ProgramEnd(writer, NULL, time, OTF2_UNDEFINED_INT64);
    }
    archive->last_time = MAX(archive->last_time, time);
    otf2.EvtWriter_GetNumberOfEvents(writer, &events->locations.items[index].event_count);
    vec_free(&records.open);
}

/* Readers want both files of a location, even if they are empty. */
static void write_location(struct archive *archive, uint64_t index)
{
    OTF2_EvtWriter *writer = otf2.Archive_GetEvtWriter(archive->handle, index);

    if (writer && index < archive->events->locations.count)
        write_events(archive, index, writer);
    if (!archive->error)
        otf2.Archive_CloseEvtWriter(archive->handle, writer);
    if (!archive->error)
        otf2.Archive_CloseDefWriter(archive->handle,
                                    otf2.Archive_GetDefWriter(archive->handle, index));
}

static void write_contents(struct archive *archive)
{
    struct otf2_events *events = archive->events;
    struct health health = {0};
    uint64_t index = 0;

    DEFINE(&archive->definitions, String, 0, "");
    progress_begin("writing the archive");
    for (; index < events->locations.count && !archive->error; index++)
        write_location(archive, index);
    progress_end();

    uint64_t first = MIN(archive->first_time, archive->last_time);
    DEFINE(&archive->definitions, ClockProperties, NS_IN_A_SECOND, first,
           archive->last_time - first, events->run->start_realtime_ns + first);

    uint64_t count = otf2_define_system(&archive->definitions, events);
    for (; index < count && !archive->error; index++)
        write_location(archive, index);
    health_assess(&health, events->run, 0, 0);
    if (!health.is_complete)
        otf2.Archive_SetDescription(archive->handle,
                                    "This run is incomplete; sonde report says what is missing.");
}

int otf2_write_archive(struct otf2_events *events, const char *folder, const char *name)
{
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {give_chunk, free_chunk};
    struct archive archive = {events, .definitions.run = events->run, .first_time = UINT64_MAX};
    uint64_t chunk_size = OTF2_CHUNK_SIZE_MIN;

    while (chunk_size < MIN((uint64_t)events->rank_count * BYTES_FOR_A_MEMBER, OTF2_CHUNK_SIZE_MAX))
        chunk_size *= 2;
    otf2.Error_RegisterCallback(on_error, &archive);
    archive.attributes = otf2.AttributeList_New();
    archive.handle = otf2.Archive_Open(folder, name, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                       chunk_size, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (archive.handle) {
        otf2.Archive_SetFlushCallbacks(archive.handle, &flushing, NULL);
        otf2.Archive_SetMemoryCallbacks(archive.handle, &memory, NULL);
        otf2.Archive_SetSerialCollectiveCallbacks(archive.handle);
        otf2.Archive_SetCreator(archive.handle, "Sonde " SONDE_VERSION);
        otf2.Archive_OpenEvtFiles(archive.handle);
        otf2.Archive_OpenDefFiles(archive.handle);
        archive.definitions.writer = otf2.Archive_GetGlobalDefWriter(archive.handle);
    }
    if (archive.definitions.writer && !archive.error)
        write_contents(&archive);
    /* After a failure the files are thrown away, so there is no sense in writing more. */
    if (archive.handle && !archive.error) {
        otf2.Archive_CloseEvtFiles(archive.handle);
        otf2.Archive_CloseDefFiles(archive.handle);
        otf2.Archive_Close(archive.handle);
    } else {
        abandoned = archive.handle;
    }
    otf2.AttributeList_Delete(archive.attributes);
    otf2.Error_RegisterCallback(NULL, NULL);
    otf2_definitions_free(&archive.definitions);
    map_free(&archive.begun_processes);
    if (events->spill.error)
        return error_set(events->spill.error, "%s", strerror(events->spill.error));
    if (archive.error || !archive.handle)
        return error_set(EIO, "%s", otf2.Error_GetDescription(archive.error));
    return 0;
}
