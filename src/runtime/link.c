#include "runtime/link.h"

#include <string.h>
#include <sys/shm.h>

struct link recorder;
struct gate_page gate;

static int32_t pool_ids[WIRE_POOLS];
static char *_Atomic pools[WIRE_POOLS];

static void *attach_segment(int id, size_t size)
{
    struct shmid_ds status = {0};

    if (SYS(SYS_shmctl, id, IPC_STAT, &status) || status.shm_segsz != size)
        return NULL;

    void *memory = sys_address(SYS(SYS_shmat, id, NULL, 0));
    if (memory)
        SYS(SYS_madvise, memory, size, MADV_DONTDUMP);
    return memory;
}

static uint64_t take_number(const char **text)
{
    uint64_t number = 0;

    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    *text += **text == ',';
    return number;
}

bool link_attach(const char *handle)
{
    size_t size = strlen(handle);

    if (size >= sizeof(recorder.handle))
        return false;
    memcpy(recorder.handle, handle, size + 1);
    recorder.segment = (int)take_number(&handle);

    uint64_t key = take_number(&handle);
    struct wire_control *control = attach_segment(recorder.segment, sizeof(*control));
    if (!control)
        return false;
    /* The segment's id may have gone to another job since the handle was made. */
    if (control->version != WIRE_VERSION || control->key != key) {
        SYS(SYS_shmdt, control);
        return false;
    }
    recorder.launch = (uint32_t)take_number(&handle);
    recorder.settings = control->settings;
    recorder.has_plain_events = recorder.settings.use_cycle_counter &&
                                !recorder.settings.region_measures &&
                                !*recorder.settings.selected_regions;
    memcpy(pool_ids, control->pool_ids, sizeof(pool_ids));
    SYS(SYS_madvise, &gate, sizeof(gate), MADV_WIPEONFORK);
    recorder.control = control;
    return true;
}

bool link_is_closed(void)
{
    return !recorder.control || recorder.has_withdrawn || recorder.control->closed;
}

bool link_admits_new_program(void)
{
    long user = SYS(SYS_geteuid);
    struct shmid_ds status = {0};

    return (user == 0 || user == recorder.settings.owner_uid) &&
           !SYS(SYS_shmctl, recorder.segment, IPC_STAT, &status) &&
           status.shm_segsz == sizeof(struct wire_control);
}

int link_claim(_Atomic uint32_t owners[], uint32_t count, _Atomic uint32_t *used, uint32_t owner)
{
    for (uint32_t index = 0; index < count; index++) {
        uint32_t none = 0;

        if (atomic_load_explicit(&owners[index], memory_order_relaxed) ||
            !atomic_compare_exchange_strong(&owners[index], &none, owner))
            continue;
        for (uint32_t seen = *used; seen <= index;)
            if (atomic_compare_exchange_weak(used, &seen, index + 1))
                break;
        return (int)index;
    }
    return -1;
}

struct wire_chunk *link_chunk(uint32_t index)
{
    if (index >= WIRE_MAX_CHUNKS)
        return NULL;

    uint32_t pool = wire_pool_of(index);
    if (!pools[pool]) {
        size_t size = (wire_pool_start(pool + 1) - wire_pool_start(pool)) * WIRE_CHUNK_SIZE;
        char *none = NULL, *memory = attach_segment(pool_ids[pool], size);

        if (!memory)
            return NULL;
        if (!atomic_compare_exchange_strong(&pools[pool], &none, memory))
            SYS(SYS_shmdt, memory);
    }
    return wire_chunk_in(pools[pool], index);
}

void link_ring(bool urgent)
{
    struct wire_control *control = recorder.control;

    control->doorbell++;
    if (urgent || (control->asleep && atomic_exchange(&control->asleep, 0)))
        sys_futex_wake(&control->doorbell);
}
