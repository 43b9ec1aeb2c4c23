#include "binary/patch/choice_internals.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

static bool is_like(const char *text, const char *pattern)
{
    return !fnmatch(pattern, text, FNM_EXTMATCH);
}

bool internals_protect_library(const char *name)
{
    return is_like(name, "@(ld|ld64|ld-linux*|linux-vdso|libc|libpthread|libdl|librt|libutil|"
                         "libanl|libresolv|libnsl|libnss_*|libthread_db|libBrokenLocale|"
                         "libc_malloc_debug|libgcc_s|libunwind*|lib@(a|hwa|l|m|t|ub)san|"
                         "libclang_rt.*|libcupti|libsonde?(-*)|librocprof-sys*)"
                         "?(-[0-9]*).so?(.*)") ||
           !strcmp(name, "[vdso]");
}

static bool is_protected_symbol(const char *symbol)
{
    static const char *const starts[] = {"__asan_",
                                         "__hwasan_",
                                         "__lsan_",
                                         "__msan_",
                                         "__tsan_",
                                         "__ubsan_",
                                         "__sanitizer_",
                                         "__sancov_",
                                         "__interceptor_",
                                         "___interceptor_",
                                         "_Unwind_",
                                         "__morestack",
                                         "__x86_indirect_thunk",
                                         "__x86_return_thunk",
                                         "__llvm_retpoline",
                                         NULL};
    static const char *const spaces[] = {
        "6__asan",  "8__hwasan",     "6__lsan",   "6__msan",          "6__tsan",
        "7__ubsan", "11__sanitizer", "8__sancov", "14__interception", NULL};

    for (size_t i = 0; text_starts_with(symbol, "_Z") && spaces[i]; i++)
        if (strstr(symbol, spaces[i]))
            return true;
    return (*symbol == '_' && text_starts_with_any(symbol, starts)) ||
           text_starts_with(symbol, "uw_init_context") ||
           text_starts_with(symbol, "uw_install_context");
}

/* In a symbol table, static functions follow the name of their object file. */
static void add_sanitizers_statics(struct map *entries, const struct elf_file *file)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Scn *section = elf_file_section(file, ".symtab", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    bool is_in_sanitizer = false;

    for (int i = 0;
         data && gelf_getsym(data, i, &symbol) && GELF_ST_BIND(symbol.st_info) == STB_LOCAL; i++) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_FILE) {
            const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);

            is_in_sanitizer =
                name && is_like(name, "@(@(a|hwa|l|m|t|ub)san|sanitizer|interception)_*.o");
        } else if (is_in_sanitizer && GELF_ST_TYPE(symbol.st_info) == STT_FUNC) {
            map_put(entries, symbol.st_value, 1);
        }
    }
}

void internals_find_protected(struct map *entries, const struct elf_file *file,
                              const struct functions *functions)
{
    GElf_Ehdr header;

    /* By every name that an address has: a sanitizer's malloc is also its __interceptor_malloc. */
    vec_each (symbol, &functions->symbols)
        if (is_protected_symbol(symbol->name))
            map_put(entries, symbol->start, 1);
    add_sanitizers_statics(entries, file);
    /* Nothing calls the entry point, so it has no return address. */
    if (gelf_getehdr(file->elf, &header) && elf_file_section(file, ".interp", &(GElf_Shdr){0}))
        map_put(entries, header.e_entry, 1);
}

bool internals_is_start_up_code(const char *symbol)
{
    return symbol &&
           text_has_word(
               "_init _fini frame_dummy register_tm_clones deregister_tm_clones "
               "__do_global_dtors_aux __libc_csu_init __libc_csu_fini _dl_relocate_static_pie",
               symbol);
}

bool internals_include_library(const char *name)
{
    return is_like(name, "lib@(stdc++|c++|c++abi|crypt|papi|pfm|elf|dw|z|bz2|lzma|zstd|omp|"
                         "hsa-runtime64|amd_comgr|amd_smi|rocm_smi64|roctracer64|roctx64|"
                         "rocprofiler*|dyninst*|cuda|nvidia-*)?(-[0-9]*).so?(.*)");
}

bool internals_include_source(const char *path)
{
    return text_ends_with(path, ".s") || text_ends_with(path, ".S") ||
           text_starts_with(path, "../sysdeps/");
}

/* Its namespace is tim, with which others end too, such as torch::optim. */
static bool is_in_timemory(const char *name)
{
    for (const char *at = name; (at = strstr(at, "tim::")); at++)
        if (at == name || !(isalnum((unsigned char)at[-1]) || at[-1] == '_'))
            return true;
    return false;
}

bool internals_include_function(const char *name)
{
    static const char *const starts[] = {"_",
                                         ".",
                                         "(",
                                         "frame_dummy",
                                         "Kokkos::Profiling::",
                                         "virtual thunk",
                                         "non-virtual thunk",
                                         "covariant return thunk",
                                         "transaction clone",
                                         "std::_",
                                         NULL};
    static const char *const parts[] = {"MPI_Init",
                                        "MPI_Finalize",
                                        "::__",
                                        "::_M_",
                                        "::_S_",
                                        "tm_clones",
                                        "::sentry",
                                        "std::locale",
                                        "std::use_facet",
                                        "std::has_facet",
                                        "std::ios",
                                        "std::basic_ios",
                                        "std::basic_istream",
                                        "std::basic_ostream",
                                        "std::basic_ifstream",
                                        "std::basic_stream",
                                        "std::istream",
                                        "std::ostream"};
    static const char c_library[] =
        "malloc calloc realloc free memalign posix_memalign aligned_alloc memcpy memmove memset "
        "mmap munmap sbrk fork exit abort atexit sigaction sigprocmask";
    /* Compilers put these names on the procedures of a Fortran module, which are the user's. */
    bool is_fortran = *name == '_' && (strstr(name, "_MOD_") || text_starts_with(name, "_QM"));
    bool is_internal = (!is_fortran && text_starts_with_any(name, starts)) ||
                       text_ends_with(name, "_internal") || text_has_word(c_library, name) ||
                       is_in_timemory(name);

    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        is_internal = is_internal || strstr(name, parts[i]);
    return is_internal;
}

static size_t stem_size(const char *name)
{
    return strstr(name, ".so") ? (size_t)(strstr(name, ".so") - name) : strlen(name);
}

bool internals_are_one_library(const char *a, const char *b)
{
    a = basename(a);
    b = basename(b);
    return stem_size(a) == stem_size(b) && !strncmp(a, b, stem_size(a));
}
