/* Prints the code map of a file, for tests/e2e/test_code_map.py to compare with other readers. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "binary/code/loops.h"

static void print_instruction(const struct instruction *instruction)
{
    static const char *const flows[] = {"next",   "call", "jump",        "branch", "table",
                                        "return", "tail", "tail-branch", "either", "stop"};
    static const char *const flags[] = {"branch", "otherwise", "block", "padding", "endbr",
                                        "pinned", "covered",   "final", "pad",     "indirect"};

    printf("instruction\t%" PRIx64 "\t%u\t%s\t%" PRIx64 "\t%u\t", instruction->address,
           instruction->size, flows[instruction->flow], instruction->target,
           instruction->rip_offset);
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
        if (instruction->flags >> i & 1)
            printf("%s ", flags[i]);
    putchar('\n');
}

static void print_loops(const struct code_map *map, const struct code_function *function)
{
    code_loops loops = code_loops_find(map, function);

    vec_each (loop, &loops) {
        printf("loop\t%" PRIx64 "\t%s\n", loop->header, loop->obstacle ? loop->obstacle : "");
        vec_each (edge, &loop->entries)
            printf("entry\t%" PRIx64 "\t%" PRIx64 "\n", edge->from, edge->to);
        vec_each (edge, &loop->exits)
            printf("exit\t%" PRIx64 "\t%" PRIx64 "\n", edge->from, edge->to);
    }
    code_loops_free(&loops);
}

int main(int count, char **arguments)
{
    struct elf_file file, debug = {.fd = -1};
    struct code_map map;

    if (count != 2)
        return 2;
    if (!elf_file_open(&file, -1, arguments[1], ""))
        elf_file_open_debug(&debug, &file, arguments[1], "");

    int status = code_map_load(&map, &file, &debug, arguments[1]);
    if (status)
        fprintf(stderr, "%s\n", error_message());
    vec_each (function, &map.functions) {
        printf("function\t%" PRIx64 "\t%s\t%s\t%d\n", function->entry,
               function->symbol ? function->symbol : "",
               function->obstacle ? function->obstacle : "", function->overlaps);
        vec_each (part, &function->parts)
            printf("part\t%" PRIx64 "\t%" PRIx64 "\n", part->start, part->end);
        vec_each (instruction, &function->instructions)
            print_instruction(instruction);
        print_loops(&map, function);
    }
    code_map_free(&map);
    elf_file_close(&debug);
    elf_file_close(&file);
    return status != 0;
}
