/* Names the addresses of one executable or library. */
#pragma once

#include "binary/source.h"

#define SYMBOLS_DEFAULT_DEBUG_FOLDERS "/usr/lib/debug"

struct symbols;

/*
 * Takes over `fd`, or opens `path` if that is negative. All is read at once, so the file may then
 * change. On failure, the message is the reason alone.
 */
int symbols_open(struct symbols **symbols, int fd, const char *path, const char *build_id,
                 const char *debug_folders);
/* The same, but a compressed debug file is left unread, and so lines and inlined code are unknown.
 */
int symbols_open_quickly(struct symbols **symbols, int fd, const char *path, const char *build_id,
                         const char *debug_folders);
/* How much is left to inflate. */
uint64_t symbols_unread_bytes(const struct symbols *symbols);
void symbols_read_rest(struct symbols *symbols);
void symbols_close(struct symbols *symbols);

/* As source_describe, but the first frame always has a name: at worst, `module+0xSTART`. */
source_frames symbols_describe(struct symbols *symbols, uint64_t address);

/*
 * Cuts the function that holds the address into pieces, each with one description. Gives their
 * starts in order, and then the function's end.
 */
code_addresses symbols_cut_function(struct symbols *symbols, uint64_t address);
/* Whether it is in a stub by which the file calls another module. */
bool symbols_is_in_plt(const struct symbols *symbols, uint64_t address);

/* Allocates the name of an address that has no better one. */
char *symbols_name_by_address(const char *path, uint64_t address);
