/*
 * scribbler PART SEED: fills a part of the memory that it shares with its recorder with garbage
 * that looks nearly right. A bystander process records regions before and after, and so does a
 * latecomer.
 */
#include <sonde.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <x86intrin.h>

#include "format/wire.h"
#include "harness.h"

#define REGIONS 20000
#define FORGED_THREADS 100
#define CHAIN_LENGTH 20
#define EVENTS_IN_A_CHUNK 30

static struct wire_control *control;
static char *pools[WIRE_POOLS];
static uint32_t own_process, own_thread;
static uint64_t seed;

static uint64_t any(void)
{
    uint64_t word = seed += 0x9e3779b97f4a7c15;

    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    return word ^ word >> 27;
}

static uint32_t below(uint64_t limit)
{
    return (uint32_t)(any() % limit);
}

/* Small numbers pass more checks than random ones, and those near a power of two test them. */
static uint64_t garbage(void)
{
    switch (below(8)) {
    case 0:
        return any();
    case 1:
        return (1ULL << below(64)) - below(2);
    case 2:
        return -(uint64_t)below(3);
    case 3:
        return wire_second(below(10), below(10));
    case 4:
        return 0;
    default:
        return below(below(2) ? 4 : 40);
    }
}

static void overwrite(void *start, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t))
        memcpy((char *)start + at, &(uint64_t){garbage()}, MIN(sizeof(uint64_t), size - at));
}

#define OVERWRITE(field) overwrite(&(field), sizeof(field))
#define OVERWRITE_START(array, count) overwrite(array, (count) * sizeof((array)[0]))

static void emit(const char *name, int count)
{
    for (int i = 0; i < count; i++) {
        sonde_push(name);
        sonde_pop();
    }
}

/* By system calls alone, since the runtime's wrappers would obey the garbage. */
static void wait_for_passes(uint32_t count)
{
    for (uint32_t first = control->heartbeat; control->heartbeat - first < count;)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 2000000}, NULL);
}

static void attach(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512], *rest;

    while (fgets(line, sizeof(line), maps)) {
        uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);

        if (strstr(line, "SYSV") && end - start - sizeof(*control) < 4096)
            control = (void *)start; /* NOLINT(performance-no-int-to-ptr) */
    }
    fclose(maps);
    CHECK(control);
    for (uint32_t pool = 0; wire_pool_start(pool) < control->chunk_count && pool < WIRE_POOLS;
         pool++)
        pools[pool] = shmat(control->pool_ids[pool], NULL, 0);
    while (control->processes[own_process].pid != getpid())
        own_process++;
    while (control->threads[own_thread].tid != getpid())
        own_thread++;
}

static struct wire_chunk *chunk_at(uint32_t link)
{
    return wire_chunk_in(pools[wire_pool_of(link - 1)], link - 1);
}

static uint32_t claim(_Atomic uint32_t owners[], _Atomic uint32_t *used, uint32_t owner)
{
    uint32_t index = 0;

    while (!atomic_compare_exchange_strong(&owners[index], &(uint32_t){0}, owner))
        index++;
    for (uint32_t seen = *used; seen <= index;)
        atomic_compare_exchange_strong(used, &seen, index + 1);
    return index;
}

static uint64_t tick(void)
{
    return control->settings.use_cycle_counter ? __rdtsc()
                                               : (uint64_t)(seconds_on(CLOCK_MONOTONIC) * 1e9);
}

static uint32_t some_name(void)
{
    uint32_t name = WIRE_NAME_FIRST;

    for (uint32_t steps = below(control->name_count); steps > 0; steps--)
        name += 1 + (((struct wire_name *)&control->name_words[name])->size + 8) / 8;
    return below(8) ? name : (uint32_t)garbage();
}

/* So that labels of every category are in use. */
static void add_names(void)
{
    for (uint32_t category = 0; category <= CATEGORY_COUNT; category++) {
        struct wire_name *entry =
            (void *)&control->name_words[atomic_fetch_add(&control->name_words_used, 3)];

        *entry =
            (struct wire_name){10, category < CATEGORY_COUNT ? category : WIRE_CATEGORY_PYTHON};
        memcpy(entry->text, "1 p f\n/etc", entry->size);
        control->name_count++;
    }
}

static enum wire_kind some_kind(enum wire_stream_id stream)
{
    static const enum wire_kind of_samples[] = {WIRE_FRAMES, WIRE_SAMPLE, WIRE_OVERFLOW,
                                                WIRE_READING};

    if (!below(100))
        return below(256);
    if (stream == WIRE_SAMPLES)
        return of_samples[below(ARRAY_SIZE(of_samples))];
    return below(4) ? 1 + below(WIRE_RANK) : WIRE_CALL + below(WIRE_SIGNAL_STACK + 1 - WIRE_CALL);
}

static uint64_t *put_event(uint64_t *at, enum wire_kind kind)
{
    uint32_t count = kind == WIRE_BEGIN ? 0 : below(14), name = some_name();

    *at++ = wire_head(kind, below(20) ? tick() : garbage());
    if (kind == WIRE_END)
        return at;
    if (kind >= WIRE_CALL) {
        *at = below(8) ? wire_place(0x10000 - 64 * below(8), below(6)) : garbage();
        return at + 1;
    }
    overwrite(at + 1, count * sizeof(*at));
    if (kind == WIRE_FRAMES || kind == WIRE_TEXT)
        name = below(20) ? 0 : name;
    for (uint32_t i = 1; kind == WIRE_FRAMES && i <= count; i++)
        at[i] ^= (uint64_t)some_name() << WIRE_ADDRESS_BITS;
    /* A large one opens a million regions, which takes a while. */
    if (kind == WIRE_GAP && below(100))
        at[2] = below(4);
    if (kind == WIRE_READING) {
        at[1] = (garbage() << below(MEASURE_COUNT)) & ((1ULL << MEASURE_COUNT) - 1);
        count = 1 + (uint32_t)__builtin_popcountll(at[1]);
        overwrite(at + 2, (count - 1) * sizeof(*at));
        name = below(4);
    }
    *at = wire_second(name, below(100) ? count : (uint32_t)garbage());
    return at + 1 + count;
}

/* Gives the link to its first chunk. Some chains end in themselves, or in another thread's. */
static uint32_t forge_chain(uint32_t thread, enum wire_stream_id stream)
{
    uint32_t links[CHAIN_LENGTH + 1];

    for (int i = 0; i < CHAIN_LENGTH; i++)
        links[i] = 1 + claim(control->chunk_owners, &control->chunks_used, thread + 1);
    links[CHAIN_LENGTH] = below(2) ? links[below(CHAIN_LENGTH)] : (uint32_t)garbage();
    for (int i = 0; i < CHAIN_LENGTH; i++) {
        struct wire_chunk *chunk = chunk_at(links[i]);
        uint64_t *at = chunk->words;

        for (int event = 0; event < EVENTS_IN_A_CHUNK; event++)
            at = put_event(at, some_kind(stream));
        chunk->used = (uint32_t)(below(20) ? (uint64_t)(at - chunk->words) : garbage());
        chunk->next = links[i + 1];
    }
    return links[0];
}

static void forge_threads(uint32_t process, int count)
{
    for (int i = 0; i < count; i++) {
        uint32_t index = claim(control->thread_owners, &control->threads_used, process + 1);
        struct wire_thread slot;

        OVERWRITE(slot);
        slot.state = WIRE_UNSET;
        slot.is_ours = !below(8);
        for (enum wire_stream_id stream = 0; stream < WIRE_STREAMS; stream++)
            if (below(10))
                slot.streams[stream].first = forge_chain(index, stream);
        memcpy(&control->threads[index], &slot, sizeof(slot));
        control->threads[index].state = 1 + below(4);
    }
}

static void events(void)
{
    add_names();
    forge_threads(own_process, FORGED_THREADS);
}

/* Their pids are none that the kernel gives. */
static void processes(void)
{
    for (int i = 0; i < 50; i++) {
        uint32_t index = claim(control->process_owners, &control->processes_used, 1);
        struct wire_process slot;

        OVERWRITE(slot);
        slot.state = WIRE_UNSET;
        slot.pid = (below(4) ? 1 : -1) * (int)((1 << 23) + below(8));
        slot.question.module = some_name();
        memcpy(&control->processes[index], &slot, sizeof(slot));
        forge_threads(index, 1);
        control->processes[index].state = 1 + below(4);
    }
    control->probes.questions++;
    syscall(SYS_futex, &control->probes.questions, 1, INT_MAX);
}

/* A thread whose chunks are no longer read must not wait for them again and again. */
static void own_chain(void)
{
    emit("own", REGIONS);
    for (uint32_t link = 1; link <= control->chunks_used; link++) {
        if (control->chunk_owners[link - 1] == own_thread + 1) {
            overwrite(chunk_at(link), 1024);
            chunk_at(link)->next = 1 + below(control->chunks_used);
        }
    }
    emit("own", 100 * REGIONS);
}

static void header(void)
{
    uint32_t names[] = {control->name_words_used, control->name_count};

    OVERWRITE(control->settings);
    overwrite(control, offsetof(struct wire_control, process_owners));
    control->name_words_used = names[0];
    control->name_count = names[1];
    control->threads_used = 0;
    control->closed = 1;
    control->version = 0;
    /* The bystander has nothing to record meanwhile. */
    while (control->version != WIRE_VERSION)
        wait_for_passes(1);
}

/* What all processes share, so that none is safe. */
static void tables(void)
{
    add_names();
    forge_threads(own_process, 10);
    OVERWRITE_START(control->process_owners, 100);
    OVERWRITE_START(control->thread_owners, 100);
    OVERWRITE_START(control->chunk_owners, 1000);
    OVERWRITE_START(control->name_slots, WIRE_NAME_SLOTS);
    OVERWRITE_START(control->name_words, 10000);
    OVERWRITE_START(control->threads, 100);
    for (int i = 0; i < 100; i++) {
        int pid = control->processes[i].pid;

        OVERWRITE(control->processes[i]);
        control->processes[i].pid = pid ? pid : 1 << 23;
    }
    overwrite(&control->probes, 1024);
    overwrite(&control->kernel_plan, 1024);
    OVERWRITE(control->progress);
    overwrite(&control->causal, offsetof(struct wire_causal, scope) + 1024);
    OVERWRITE(control->causal.delay_ns);
    OVERWRITE(control->causal.selected_samples);
    OVERWRITE(control->causal.selected_ns);
    control->processes_used = 100;
    control->threads_used = 100;
    control->version = 0;
    while (control->version != WIRE_VERSION)
        wait_for_passes(1);
    wait_for_passes(2);
    syscall(SYS_exit_group, 0);
}

static void stand_by(int ready, int go_on)
{
    char byte;

    emit("before", REGIONS);
    CHECK(write(ready, "", 1) == 1);
    if (read(go_on, &byte, 1) == 1)
        emit("after", REGIONS);
    exit(0);
}

int main(int argc, char **argv)
{
    static const struct mode parts[] = {MODE(events), MODE(processes), MODE(own_chain),
                                        MODE(header), MODE(tables)};
    int ready[2], go_on[2], status;
    char byte;

    if (argc < 3) {
        emit("latecomer", REGIONS);
        return 0;
    }
    seed = strtoull(argv[2], NULL, 10) << 32;
    CHECK(!pipe(ready) && !pipe(go_on));
    if (!fork()) {
        close(go_on[1]);
        stand_by(ready[1], go_on[0]);
    }
    work(0.02);
    sonde_progress("ready");
    CHECK(read(ready[0], &byte, 1) == 1);
    attach();
    wait_for_passes(2);
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        if (!strcmp(argv[1], parts[i].name))
            parts[i].run();
    wait_for_passes(2);
    CHECK(write(go_on[1], "", 1) == 1 && wait(&status) > 0 && !status);
    if (!fork())
        _exit(execl(argv[0], argv[0], NULL));
    CHECK(wait(&status) > 0 && !status);
    return 0;
}
