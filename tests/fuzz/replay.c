/* FUZZ_TARGET=NAME sonde_fuzz FILE...: stands in for libFuzzer, and runs each input once. */
#include <stdio.h>

#include "fuzz.h"

size_t LLVMFuzzerMutate(__attribute__((unused)) uint8_t *data, size_t size,
                        __attribute__((unused)) size_t room)
{
    return size;
}

int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    require(argc > 1);
    for (int i = 1; i < argc; i++) {
        byte_vec input = fuzz_read_file(argv[i]);

        fprintf(stderr, "Running: %s\n", argv[i]);
        /* With no room to spare, so that a sanitizer sees a read past the end. */
        input.items = must_realloc(input.items, input.count, 1);
        LLVMFuzzerTestOneInput(input.items, input.count);
        vec_free(&input);
    }
    return 0;
}
