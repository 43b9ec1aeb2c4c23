#include "binary/symbols.h"

#include <inttypes.h>
#include <string.h>

#include "binary/demangle.h"
#include "binary/functions.h"

struct symbols {
    char *path;
    struct elf_file file, debug;
    struct functions functions;
    struct source *source;
};

int symbols_open(struct symbols **opened, int fd, const char *path, const char *build_id,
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
        symbols->source = source_open(&symbols->debug);
    functions_load(&symbols->functions, &symbols->file, &symbols->debug);
    elf_file_release_descriptor(&symbols->file);
    elf_file_release_descriptor(&symbols->debug);
    return 0;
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

    char **name = &frames.items[0].name;
    if (symbol) {
        free(*name);
        *name = demangle(symbol);
    } else if (!*name) {
        *name = symbols_name_by_address(symbols->path,
                                        functions_start_of(&symbols->functions, address));
    }
    return frames;
}
