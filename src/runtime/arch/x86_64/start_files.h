/*
 * The code that the linker adds to every module, such as _init, _fini and __do_global_dtors_aux,
 * has no unwind entries. It is short, so reading on from an address shows what is on the stack.
 */
#pragma once

#include <string.h>

#include "base/common.h"

/* The longest way from an address in that code to one that settles the question. */
#define CPU_START_CODE_SIZE 24

/* The bytes between the stack pointer and the return address; 0 also if the code is not known. */
static inline size_t cpu_start_code_frame_size(const uint8_t *code, size_t size)
{
    static const struct {
        char start[6];
        uint8_t size, frame_size; /* with a frame size of 0, read on */
    } known[] = {
        {"\x48\x83\xc4\x08\xc3", 5, 8}, /* add $8, %rsp; ret */
        {"\x48\x89\xe5", 3, 8},         /* mov %rsp, %rbp, which follows its push */
        {"\x48\x8b\x05", 7, 0},         /* mov x(%rip), %rax */
        {"\x48\xc7\xc0", 7, 0},         /* mov $x, %rax */
        {"\x48\x83\x3d", 8, 0},         /* cmpq $x, y(%rip) */
        {"\x48\x85\xc0", 3, 0},         /* test %rax, %rax */
        {"\x74\x02", 2, 0},             /* je over the next */
        {"\xff\xd0", 2, 0},             /* call *%rax */
    };

    for (size_t i = 0; i < ARRAY_SIZE(known);) {
        if (known[i].size > size || memcmp(code, known[i].start, strlen(known[i].start)) != 0) {
            i++;
        } else if (known[i].frame_size) {
            return known[i].frame_size;
        } else {
            code += known[i].size;
            size -= known[i].size;
            i = 0;
        }
    }
    return 0;
}
