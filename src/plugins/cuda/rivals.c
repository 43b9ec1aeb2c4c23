/*
 * CUPTI serves one tool, and does not tell it when another takes over. So in each library that is
 * linked to CUPTI, as PyTorch's is, the calls that a tool begins with are led through here, and we
 * step aside before the first of them.
 */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "plugins/cuda/cuda.h"
#include "runtime/sys.h"

#define MAX_RIVALS 8

struct rival {
    char path[PATH_MAX];
    uintptr_t base, read_only_start, read_only_end;
    const ElfW(Dyn) * dynamic;
};

struct search {
    struct rival rivals[MAX_RIVALS];
    size_t count;
    unsigned long long loads, loads_searched;
};

static int (*real_subscribe_v2)(void **, cupti_on_call *, void *, void *);
static _Atomic bool has_clock;

static int subscribe(void **subscriber, cupti_on_call *callback, void *user)
{
    injection_yield();
    return cupti.Subscribe(subscriber, callback, user);
}

static int subscribe_v2(void **subscriber, cupti_on_call *callback, void *user, void *parameters)
{
    injection_yield();
    return real_subscribe_v2(subscriber, callback, user, parameters);
}

static int register_buffers(cupti_give_buffer *give, cupti_take_buffer *take)
{
    injection_yield();
    return cupti.ActivityRegisterCallbacks(give, take);
}

static int register_clock(uint64_t (*clock)(void))
{
    injection_yield();
    has_clock = true;
    return cupti.ActivityRegisterTimestampCallback(clock);
}

static uint64_t default_clock(void)
{
    return clock_ns(CLOCK_REALTIME);
}

static int enable(uint32_t kind)
{
    if (!has_clock)
        register_clock(default_clock);
    return cupti.ActivityEnable(kind);
}

static void *detour_for(const char *symbol)
{
    static const struct {
        const char *symbol;
        void *detour;
    } detours[] = {{"cuptiSubscribe", subscribe},
                   {"cuptiSubscribe_v2", subscribe_v2},
                   {"cuptiActivityRegisterCallbacks", register_buffers},
                   {"cuptiActivityRegisterTimestampCallback", register_clock},
                   {"cuptiActivityEnable", enable}};

    for (size_t i = 0; i < ARRAY_SIZE(detours); i++)
        if (!strcmp(symbol, detours[i].symbol))
            return detours[i].detour;
    return NULL;
}

static uintptr_t dynamic_value(const struct rival *rival, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = rival->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader adds the base only where it can write. */
static const void *dynamic_table(const struct rival *rival, ElfW(Sxword) tag)
{
    uintptr_t address = dynamic_value(rival, tag);

    return (const void *)(address && address < rival->base ? rival->base + address : address);
}

static bool needs_cupti(const struct rival *rival)
{
    const char *strings = dynamic_table(rival, DT_STRTAB);

    for (const ElfW(Dyn) *entry = rival->dynamic; strings && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            !strncmp(strings + entry->d_un.d_val, "libcupti", strlen("libcupti")))
            return true;
    return false;
}

static int add_if_rival(struct dl_phdr_info *library, size_t size, void *state)
{
    struct search *search = state;
    struct rival *rival = &search->rivals[search->count];

    (void)size;
    search->loads = library->dlpi_adds;
    if (search->loads == search->loads_searched)
        return 1;
    *rival = (struct rival){.base = library->dlpi_addr};
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = rival->base + segment->p_vaddr;

        if (segment->p_type == PT_DYNAMIC)
            rival->dynamic = (const void *)start;
        if (segment->p_type == PT_GNU_RELRO) {
            rival->read_only_start = start & ~(CPU_PAGE_SIZE - 1);
            rival->read_only_end = (start + segment->p_memsz) & ~(CPU_PAGE_SIZE - 1);
        }
    }
    if (!rival->dynamic || !needs_cupti(rival))
        return 0;
    snprintf(rival->path, sizeof(rival->path), "%s", library->dlpi_name);
    return ++search->count == MAX_RIVALS;
}

static void set_slot(const struct rival *rival, uintptr_t slot, void *function)
{
    uintptr_t page = slot & ~(CPU_PAGE_SIZE - 1);
    bool is_read_only = page >= rival->read_only_start && page < rival->read_only_end;

    if (*(void **)slot == function ||
        (is_read_only && SYS(SYS_mprotect, page, CPU_PAGE_SIZE, PROT_READ | PROT_WRITE)))
        return;
    *(void *_Atomic *)slot = function;
    if (is_read_only)
        SYS(SYS_mprotect, page, CPU_PAGE_SIZE, PROT_READ);
}

static void divert(const struct rival *rival, ElfW(Sxword) table_tag, ElfW(Sxword) size_tag)
{
    const ElfW(Rela) *table = dynamic_table(rival, table_tag);
    const ElfW(Sym) *symbols = dynamic_table(rival, DT_SYMTAB);
    const char *strings = dynamic_table(rival, DT_STRTAB);
    size_t count = table && symbols ? dynamic_value(rival, size_tag) / sizeof(*table) : 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t type = ELF64_R_TYPE(table[i].r_info);
        void *detour = type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT
                           ? detour_for(strings + symbols[ELF64_R_SYM(table[i].r_info)].st_name)
                           : NULL;

        if (detour)
            set_slot(rival, rival->base + table[i].r_offset, detour);
    }
}

/* A fork while we list the libraries would leave the loader's lock held for ever in the child. */
static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;

static void lock_listing(void)
{
    pthread_mutex_lock(&listing);
}

static void unlock_listing(void)
{
    pthread_mutex_unlock(&listing);
}

__attribute__((constructor)) static void keep_forks_out_of_listings(void)
{
    pthread_atfork(lock_listing, unlock_listing, unlock_listing);
}

void rivals_watch(void)
{
    static struct search search;
    static atomic_flag is_searching = ATOMIC_FLAG_INIT;

    if (atomic_flag_test_and_set(&is_searching))
        return;
    search.count = 0;
    lock_listing();
    dl_iterate_phdr(add_if_rival, &search);
    unlock_listing();
    search.loads_searched = search.loads;
    for (size_t i = 0; i < search.count; i++) {
        const struct rival *rival = &search.rivals[i];
        /* Waits until a library that is being loaded has been relocated, and keeps it loaded. */
        void *handle = dlopen(*rival->path ? rival->path : NULL, RTLD_LAZY | RTLD_NOLOAD);

        if (!handle || dlsym(handle, "cuptiSubscribe") != (void *)cupti.Subscribe)
            continue;
        real_subscribe_v2 = dlsym(handle, "cuptiSubscribe_v2");
        divert(rival, DT_JMPREL, DT_PLTRELSZ);
        divert(rival, DT_RELA, DT_RELASZ);
    }
    dlerror();
    atomic_flag_clear(&is_searching);
}
