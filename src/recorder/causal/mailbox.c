#include "recorder/causal/mailbox.h"

#include "recorder/procfs.h"

struct mailed_sample {
    uint32_t stack, frame_count;
    uint64_t weight_ns;
};

static bool send_frame(struct mailbox *mailbox, const struct catalog *catalog, int pid,
                       uint64_t frame)
{
    uint32_t name = (uint32_t)(frame >> WIRE_ADDRESS_BITS),
             id = map_get(&catalog->module_ids, name);
    const struct catalog_module *module = id ? &catalog->modules.items[id - 1] : NULL;

    if (!module || module->is_ours || module->python_name)
        return false;
    if (!*vec_at(&mailbox->is_module_sent, id))
        vec_push(&mailbox->in.modules,
                 (struct sampled_module){name, module->path, module->build_id,
                                         procfs_open_module(pid, module->path)});
    mailbox->is_module_sent.items[id] = true;
    vec_push(&mailbox->in.frames, frame & ~WIRE_FRAME_IN_PROBE);
    return true;
}

void mailbox_send_sample(struct mailbox *mailbox, const struct catalog *catalog, int pid,
                         uint32_t stack, const uint64_t *frames, size_t count, uint64_t weight_ns)
{
    struct mailed_sample sample = {.stack = stack, .weight_ns = weight_ns};
    bool *is_sent = vec_at(&mailbox->is_stack_sent, stack);

    pthread_mutex_lock(&mailbox->lock);
    for (size_t i = 0; i < count && !*is_sent; i++)
        sample.frame_count += send_frame(mailbox, catalog, pid, frames[i]);
    *is_sent = true;
    vec_push(&mailbox->in.samples, sample);
    pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_take_samples(struct mailbox *mailbox, struct candidates *candidates)
{
    pthread_mutex_lock(&mailbox->lock);

    struct mailed_samples in = mailbox->in;
    mailbox->in = (struct mailed_samples){0};
    pthread_mutex_unlock(&mailbox->lock);

    size_t first = 0;
    vec_each (module, &in.modules)
        candidates_add_module(candidates, *module);
    vec_each (sample, &in.samples) {
        candidates_add_sample(candidates, sample->stack,
                              sample->frame_count ? in.frames.items + first : NULL,
                              sample->frame_count, sample->weight_ns);
        first += sample->frame_count;
    }
    vec_free(&in.modules);
    vec_free(&in.samples);
    vec_free(&in.frames);
}

void mailbox_send_record(struct mailbox *mailbox, const struct mailed_record *record)
{
    struct mailed_record copy = *record;

    for (size_t i = 0; i < RECORDING_MAX_FIELDS; i++)
        copy.texts[i] = record->texts[i] ? must_strdup(record->texts[i]) : NULL;
    pthread_mutex_lock(&mailbox->lock);
    vec_push(&mailbox->out, copy);
    pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_send_note(struct mailbox *mailbox, const char *why, const char *fix)
{
    mailbox_send_record(
        mailbox,
        &(struct mailed_record){
            RECORD_NOTE, .texts = {[NOTE_WHAT] = CAUSAL_NOTE, [NOTE_WHY] = why, [NOTE_FIX] = fix}});
}

void mailbox_write_records(struct mailbox *mailbox, struct catalog *catalog)
{
    pthread_mutex_lock(&mailbox->lock);

    __typeof__(mailbox->out) out = mailbox->out;
    mailbox->out = (__typeof__(out)){0};
    pthread_mutex_unlock(&mailbox->lock);
    vec_each (mailed, &out) {
        struct record record = {.kind = mailed->kind};

        for (size_t i = 0; i < RECORDING_MAX_FIELDS; i++) {
            record.fields[i] =
                mailed->texts[i] ? catalog_string(catalog, mailed->texts[i]) : mailed->fields[i];
            free((char *)mailed->texts[i]);
        }
        writer_add_record(catalog->writer, &record);
    }
    vec_free(&out);
}
