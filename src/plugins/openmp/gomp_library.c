/*
 * Finds the libgomp that a module would have been bound to. Its other calls, such as
 * omp_get_thread_num, go there directly, so any other choice would change the program's results.
 *
 * A constructor may run a region while its thread holds the loader's lock. So a library that is
 * known already is found with dl_iterate_phdr alone, which does not take that lock.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "plugins/openmp/gomp.h"

FIRST_GLIBC_VERSION(dlclose);

/* In every OpenMP runtime, and not wrapped. */
#define LANDMARK "omp_get_num_threads"

struct module {
    uintptr_t start, size, bias;
    const char *path;
    const Elf64_Dyn *dynamic;
};

struct binding {
    const struct binding *next;
    uintptr_t start, size;
    uint64_t unloads;                   /* it holds until the next one */
    bool is_executable;                 /* which is never unloaded */
    const struct gomp_library *library; /* NULL for this plug-in */
};

PER_THREAD struct gomp_context gomp_context;
uint64_t gomp_own_site;

static const struct gomp_library *_Atomic libraries;
static const struct binding *_Atomic bindings;
static _Atomic uint64_t unloads;

/* Never freed. Few programs need more than is set aside. */
static void *allocate(size_t size)
{
    static uint64_t reserve[2048];
    static _Atomic size_t used;
    size_t words = (size + 7) / 8, first = atomic_fetch_add(&used, words);

    return first + words <= ARRAY_SIZE(reserve) ? &reserve[first] : malloc(size);
}

struct search {
    uintptr_t address; /* or 0, to take the module after `skipped` others */
    size_t skipped;
    struct module found;
};

static int match_module(struct dl_phdr_info *info, size_t size UNUSED, void *context)
{
    struct search *search = context;
    struct module module = {UINTPTR_MAX, 0, info->dlpi_addr, info->dlpi_name, NULL};
    uintptr_t end = 0;

    for (const Elf64_Phdr *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        if (part->p_type == PT_DYNAMIC)
            module.dynamic = (const Elf64_Dyn *)(module.bias + part->p_vaddr);
        if (part->p_type != PT_LOAD)
            continue;
        module.start = MIN(module.start, module.bias + part->p_vaddr);
        end = MAX(end, module.bias + part->p_vaddr + part->p_memsz);
    }
    module.size = end - module.start;
    if (search->address ? search->address - module.start >= module.size : search->skipped-- > 0)
        return 0;
    search->found = module;
    return 1;
}

/* Its size is 0 if there is none. */
static struct module find_module(struct search search)
{
    dl_iterate_phdr(match_module, &search);
    return search.found;
}

static struct module module_at(const void *address)
{
    return address ? find_module((struct search){.address = (uintptr_t)address})
                   : (struct module){0};
}

static uintptr_t dynamic_value(const struct module *module, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = module->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader adds the bias only where the dynamic section is writable. */
static const void *dynamic_table(const struct module *module, Elf64_Sxword tag)
{
    uintptr_t value = dynamic_value(module, tag);

    return (const void *)(value && value < module->bias ? value + module->bias : value);
}

/* The module that one table of relocations has bound any of OpenMP's functions to. */
static struct module bound_by(const struct module *module, Elf64_Sxword table, Elf64_Sxword size)
{
    const Elf64_Rela *entries = dynamic_table(module, table);
    const Elf64_Sym *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    size_t count = dynamic_value(module, size) / sizeof(*entries);
    uintptr_t ours = module_at(&libraries).start;

    for (size_t i = 0; entries && i < count; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
        const char *name = names + symbol->st_name;

        if (symbol->st_shndx != SHN_UNDEF ||
            (strncmp(name, "omp_get_", 8) != 0 && strncmp(name, "GOMP_", 5) != 0))
            continue;

        /* Until a lazy call is first made, its slot points into its own module. */
        struct module target = module_at(*(void **)(module->bias + entries[i].r_offset));
        if (target.size && target.start != module->start && target.start != ours)
            return target;
    }
    return (struct module){0};
}

/* The runtime in a module or among those that it needs. */
static struct module runtime_seen_from(const struct module *module)
{
    void *handle = module->size ? dlopen(module->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    struct module found = module_at(handle ? dlsym(handle, LANDMARK) : NULL);

    if (handle)
        dlclose(handle);
    return found;
}

static const struct gomp_library *known_library(uintptr_t start)
{
    const struct gomp_library *library = libraries;

    while (library && library->start != start)
        library = library->next;
    return library;
}

/* The handle is kept, so that the library stays where it is. */
static const struct gomp_library *library_in(struct module module)
{
    if (!module.size || known_library(module.start))
        return known_library(module.start);

    void *handle = dlopen(module.path, RTLD_LAZY | RTLD_NOLOAD);
    void *landmark = handle ? dlsym(handle, LANDMARK) : NULL;
    struct gomp_library *library =
        module_at(landmark).start == module.start ? allocate(sizeof(*library)) : NULL;
    if (!library)
        return NULL;

    /* Another tool may stand between us and a library that is in the global scope. */
    void *scope = dlsym(RTLD_NEXT, LANDMARK) == landmark ? RTLD_NEXT : handle;
#define X(name) library->name = dlsym(scope, #name);
    GOMP_FUNCTIONS(X)
#undef X
    library->start = module.start;
    library->is_traced = !dlsym(handle, "__kmpc_fork_call") && regions_start();
    if (library->is_traced)
        gomp_own_site = runtime->site((const char *)gomp_library_of + 1);
    library->next = libraries;
    while (!atomic_compare_exchange_weak(&libraries, &library->next, library))
        ;
    return library;
}

static int is_another_runtime(struct dl_phdr_info *info, size_t size UNUSED, void *known)
{
    const char *name = strrchr(info->dlpi_name, '/');

    return name && info->dlpi_addr != ((const struct module *)known)->bias &&
           (strstr(name, "libgomp") || strstr(name, "libomp.") || strstr(name, "libomp-") ||
            strstr(name, "libiomp"));
}

static const struct gomp_library *only_library(void)
{
    const struct gomp_library *library = libraries;
    struct module known = module_at(library ? library->omp_get_num_threads : NULL);

    return library && !library->next && !dl_iterate_phdr(is_another_runtime, &known) ? library
                                                                                     : NULL;
}

static const struct gomp_library *choose_library(const struct module *module)
{
    const struct gomp_library *library = known_library(module->start);

    library = library ? library : library_in(bound_by(module, DT_JMPREL, DT_PLTRELSZ));
    library = library ? library : library_in(bound_by(module, DT_RELA, DT_RELASZ));
    library = library ? library : only_library();
    /* As the loader would search now. */
    library = library ? library : library_in(module_at(dlsym(RTLD_NEXT, LANDMARK)));
    library = library ? library : library_in(runtime_seen_from(module));
    /* A function that ends with a jump to us seems to call from its caller's module. */
    library = library ? library : libraries;
    for (size_t i = 0; !library; i++) {
        struct module other = find_module((struct search){.skipped = i});

        if (!other.size)
            break;
        library = library_in(runtime_seen_from(&other));
    }
    return library;
}

static const struct gomp_library *bind_module(const void *address)
{
    int saved_errno = errno;
    struct module module = module_at(address);
    bool is_ours = module.start == module_at(&libraries).start;
    const struct gomp_library *library = is_ours ? NULL : choose_library(&module);
    struct binding *binding = allocate(sizeof(*binding));

    if (binding) {
        *binding = (struct binding){
            .next = bindings,
            .start = module.size ? module.start : (uintptr_t)address,
            .size = MAX(module.size, 1),
            .unloads = unloads,
            .is_executable = module.size && !*module.path,
            .library = library,
        };
        while (!atomic_compare_exchange_weak(&bindings, &binding->next, binding))
            ;
    }
    /* The program's next dlerror must not be about our search. */
    dlerror();
    errno = saved_errno;
    return library;
}

static const struct binding *find_binding(const void *address)
{
    for (const struct binding *binding = bindings; binding && binding->unloads == unloads;
         binding = binding->next)
        if ((uintptr_t)address - binding->start < binding->size)
            return binding;
    return NULL;
}

const struct gomp_library *gomp_library_of(const void *address)
{
    const struct binding *binding = find_binding(address);
    const struct gomp_library *library = likely(binding) ? binding->library : bind_module(address);

    /* We called a body, which ended with a jump to us. */
    return library ? library : gomp_context.library;
}

static int count_unloads(struct dl_phdr_info *info, size_t size UNUSED, void *context UNUSED)
{
    if (unloads != info->dlpi_subs)
        unloads = info->dlpi_subs;
    return 1;
}

const struct gomp_library *gomp_library_of_region(const void *address)
{
    const struct binding *binding = find_binding(address);

    if (binding && binding->is_executable)
        return binding->library;
    dl_iterate_phdr(count_unloads, NULL);
    return gomp_library_of(address);
}
