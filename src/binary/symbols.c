#include "binary/symbols.h"

#include <inttypes.h>
#include <string.h>

#include "binary/debug_sections.h"
#include "binary/demangle.h"
#include "binary/functions.h"
#include "binary/unoptimised.h"

#define LARGEST_KEPT_TEXT (4 * MIB)

struct symbols {
    char *path;
    struct elf_file file, debug;
    struct functions functions;
    struct source *source;
    uint64_t unread_bytes;
    const Elf_Data *text; /* the code, if only it can tell how it was built; or NULL */
    uint64_t text_address;
};

/* Packages come stripped, so a file with symbols is likely to be the user's own. */
static void keep_text(struct symbols *symbols)
{
    GElf_Shdr header;

    if (symbols->source || !elf_file_section(&symbols->file, ".symtab", &header))
        return;

    Elf_Scn *section = elf_file_section(&symbols->file, ".text", &header);
    if (section && header.sh_size <= LARGEST_KEPT_TEXT) {
        symbols->text = elf_rawdata(section, NULL);
        symbols->text_address = header.sh_addr;
    }
}

static bool looks_unoptimised(const struct symbols *symbols, uint64_t address)
{
    struct function_extent extent = functions_extent_of(&symbols->functions, address);
    uint64_t at = extent.start - symbols->text_address;

    return at < symbols->text->d_size &&
           code_looks_unoptimised((const uint8_t *)symbols->text->d_buf + at,
                                  MIN(extent.size, symbols->text->d_size - at));
}

static void finish_reading(struct symbols *symbols)
{
    if (!symbols->source)
        symbols->source = source_open(&symbols->debug);
    symbols->unread_bytes = 0;
    keep_text(symbols);
    elf_file_release_descriptor(&symbols->file);
    elf_file_release_descriptor(&symbols->debug);
}

int symbols_open_quickly(struct symbols **opened, int fd, const char *path, const char *build_id,
                         const char *debug_folders)
{
    struct elf_file file;
    int status = elf_file_open(&file, fd, path, build_id);

    *opened = NULL;
    if (status)
        return status;

    struct symbols *symbols = *opened = must_calloc(1, sizeof(*symbols));
    *symbols = (struct symbols){.path = must_strdup(path), .file = file, .debug.fd = -1};
    symbols->source = source_open(&symbols->file);
    if (!symbols->source && elf_file_open_debug(&symbols->debug, &file, path, debug_folders))
        symbols->unread_bytes = debug_sections_inflated_size(&symbols->debug);
    functions_load(&symbols->functions, &symbols->file, &symbols->debug);
    if (!symbols->unread_bytes)
        finish_reading(symbols);
    return 0;
}

uint64_t symbols_unread_bytes(const struct symbols *symbols)
{
    return symbols->unread_bytes;
}

void symbols_read_rest(struct symbols *symbols)
{
    if (symbols->unread_bytes)
        finish_reading(symbols);
}

int symbols_open(struct symbols **opened, int fd, const char *path, const char *build_id,
                 const char *debug_folders)
{
    int status = symbols_open_quickly(opened, fd, path, build_id, debug_folders);

    if (!status)
        symbols_read_rest(*opened);
    return status;
}

void symbols_close(struct symbols *symbols)
{
    if (!symbols)
        return;
    source_close(symbols->source);
    functions_free(&symbols->functions);
    elf_file_close(&symbols->debug);
    elf_file_close(&symbols->file);
    free(symbols->path);
    free(symbols);
}

char *symbols_name_by_address(const char *path, uint64_t address)
{
    return must_format("%s+0x%" PRIx64, basename(path), address);
}

source_frames symbols_describe(struct symbols *symbols, uint64_t address)
{
    const char *symbol = functions_symbol_at(&symbols->functions, address);
    source_frames frames = {0};

    source_describe(symbols->source, address, &frames);
    if (symbols->unread_bytes)
        frames.items[0].build = BUILD_UNKNOWN;
    if (symbols->text && looks_unoptimised(symbols, address))
        frames.items[0].build = BUILD_UNOPTIMISED;

    char **name = &frames.items[0].name;
    if (symbol) {
        free(*name);
        *name = demangle(symbol);
    } else if (!*name) {
        /* In a file that has debug info, this is the linker's own code. */
        if (symbols->source)
            frames.items[0].build = BUILD_UNKNOWN;
        *name = symbols_name_by_address(symbols->path,
                                        functions_start_of(&symbols->functions, address));
    }
    return frames;
}

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

code_addresses symbols_cut_function(struct symbols *symbols, uint64_t address)
{
    struct function_extent extent = functions_extent_of(&symbols->functions, address);
    code_addresses cuts = {0};
    size_t kept = 1;

    vec_push(&cuts, extent.start);
    vec_push(&cuts, extent.start + extent.size);
    source_add_changes(symbols->source, extent.start, extent.start + extent.size, &cuts);
    vec_sort(&cuts, compare_addresses);
    for (size_t i = 1; i < cuts.count; i++)
        if (cuts.items[i] != cuts.items[kept - 1])
            cuts.items[kept++] = cuts.items[i];
    cuts.count = kept;
    return cuts;
}

bool symbols_is_in_plt(const struct symbols *symbols, uint64_t address)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got"};
    GElf_Shdr header;

    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (elf_file_section(&symbols->file, names[i], &header) &&
            address - header.sh_addr < header.sh_size)
            return true;
    return false;
}
