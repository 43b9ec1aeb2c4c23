/*
 * Stands in front of a library that the program may not have, without seeming to be that library.
 * Link with --version-script=unseen.map.
 */
#pragma once

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/common.h"
#include "runtime/next.h"

/*
 * Begins the definition of `name`. The loader binds calls to a symbol that has only a hidden first
 * version, but dlsym does not find it. An IFUNC that gives NULL would not do: the loader prints a
 * warning when it binds one before our own library is relocated.
 */
#define UNSEEN(type, name, ...) \
    __asm__(".symver unseen_" #name "," #name "@SONDE"); \
    EXPORT type unseen_##name(__VA_ARGS__); \
    type unseen_##name(__VA_ARGS__)

/* Python loads each module with a scope of its own, which only the module's handle searches. */
static inline void *unseen_find_near(const char *name, const void *caller)
{
    int saved_errno = errno;
    Dl_info place;
    void *module = dladdr(caller, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    /* The module stays open, since what is found here is kept. */
    void *found = module ? dlsym(module, name) : NULL;

    dlerror();
    errno = saved_errno;
    return found;
}

/* What code at `caller` would have reached by that name without us; NULL if there is nothing. */
static inline __attribute__((always_inline)) void *unseen_next(const char *name, const void *caller)
{
    void *found = next_definition(name, NULL);

    return found ? found : unseen_find_near(name, caller);
}

struct unseen_search {
    uintptr_t our_start, our_size;
    size_t count;
    struct unseen_reference {
        uintptr_t *slot;
        const char *name;
        bool is_read_only;
    } references[256];
};

static inline const ElfW(Phdr) * unseen_segment(const struct dl_phdr_info *module, uint32_t type)
{
    const ElfW(Phdr) *last = NULL;

    for (size_t i = 0; i < module->dlpi_phnum; i++)
        last = module->dlpi_phdr[i].p_type == type ? &module->dlpi_phdr[i] : last;
    return last;
}

static inline int unseen_search_module(struct dl_phdr_info *module, size_t size, void *context)
{
    struct unseen_search *search = context;
    const ElfW(Phdr) *dynamic = unseen_segment(module, PT_DYNAMIC);
    const ElfW(Phdr) *relro = unseen_segment(module, PT_GNU_RELRO);
    uintptr_t base = module->dlpi_addr, tags[DT_NUM] = {0}, relative_count = 0;
    uintptr_t page_mask = ~(getauxval(AT_PAGESZ) - 1);

    (void)size;
    /* The loader adds the base to the addresses only of a dynamic section that it can write. */
    if (!dynamic || !(dynamic->p_flags & PF_W))
        return 0;
    for (const ElfW(Dyn) *tag = (const void *)(base + dynamic->p_vaddr); tag->d_tag; tag++) {
        if (tag->d_tag < DT_NUM)
            tags[tag->d_tag] = tag->d_un.d_val;
        else if (tag->d_tag == DT_RELACOUNT)
            relative_count = tag->d_un.d_val;
    }
    for (size_t i = relative_count; tags[DT_RELA] && i < tags[DT_RELASZ] / sizeof(ElfW(Rela));
         i++) {
        const ElfW(Rela) *relocation = (const ElfW(Rela) *)tags[DT_RELA] + i;
        const ElfW(Sym) *symbol = (ElfW(Sym) *)tags[DT_SYMTAB] + ELF64_R_SYM(relocation->r_info);
        uintptr_t at = relocation->r_offset, *slot = (uintptr_t *)(base + at);

        if (ELF64_R_SYM(relocation->r_info) && at % sizeof(*slot) == 0 &&
            *slot - search->our_start < search->our_size && symbol->st_shndx == SHN_UNDEF &&
            ELF64_ST_BIND(symbol->st_info) == STB_WEAK &&
            search->count < ARRAY_SIZE(search->references))
            search->references[search->count++] =
                (struct unseen_reference){slot, (const char *)tags[DT_STRTAB] + symbol->st_name,
                                          relro && at >= (relro->p_vaddr & page_mask) &&
                                              at < ((relro->p_vaddr + relro->p_memsz) & page_mask)};
    }
    return 0;
}

/*
 * A program may test a weak reference to learn whether it has the library. This sets to NULL each
 * one, in the modules loaded so far, that only we define. Call it from a constructor.
 */
static inline void unseen_clear_weak_references(void)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char __etext[] __attribute__((visibility("hidden")));
    int saved_errno = errno;
    uintptr_t page_size = getauxval(AT_PAGESZ);
    struct unseen_search search;

    search.our_start = (uintptr_t)__ehdr_start;
    search.our_size = (uintptr_t)__etext - search.our_start;
    search.count = 0;
    /* dlsym comes afterwards, since it takes the loader's locks in the other order. */
    dl_iterate_phdr(unseen_search_module, &search);
    for (size_t i = 0; i < search.count; i++) {
        const struct unseen_reference *reference = &search.references[i];
        void *page = (void *)((uintptr_t)reference->slot & ~(page_size - 1));

        if (unseen_next(reference->name, reference->slot) ||
            mprotect(page, page_size, PROT_READ | PROT_WRITE))
            continue;
        *reference->slot = 0;
        if (reference->is_read_only)
            mprotect(page, page_size, PROT_READ);
    }
    errno = saved_errno;
}
