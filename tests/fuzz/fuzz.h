/* The fuzz targets, and what they share. Each runs in a scratch folder of its own. */
#pragma once

#include "base/bytes.h"

#define TARGET(name) void fuzz_##name(const uint8_t *data, size_t size);
#include "targets.def"
#undef TARGET

/* Ends the process, as a sanitizer would, if what must hold for every input does not. */
#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void fuzz_fail(const char *file, int line, const char *condition);

void fuzz_write_file(const char *path, const void *data, size_t size);
byte_vec fuzz_read_file(const char *path);
/* With all that is in it. */
void fuzz_remove(const char *path);

/* The command's own main. */
int sonde_main(int argc, char **argv);

/* Changes records and events, and frames them again with good checksums. Gives the new size. */
size_t mutate_recording(uint8_t *data, size_t size, size_t room, uint64_t seed);

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
