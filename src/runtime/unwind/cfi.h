/* Runs an unwind entry's instructions, to learn where the caller's registers are at one address. */
#pragma once

#include "runtime/sys.h"
#include "runtime/unwind/eh_frame.h"

/* The CFA is the value that the stack pointer had in the caller. */
enum cfi_how {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,     /* saved at CFA + value */
    CFI_IS_OFFSET,     /* is CFA + value */
    CFI_IN_REGISTER,   /* is register `detail` + value */
    CFI_AT_EXPRESSION, /* the expression is `detail` bytes at `value` */
    CFI_IS_EXPRESSION,
};

struct cfi_rule {
    enum cfi_how how;
    uint32_t detail;
    int64_t value;
};

struct cfi_row {
    struct cfi_rule cfa, registers[CPU_REGISTERS];
};

/* Too large for a signal stack that is not ours. */
struct cfi_machine {
    struct cfi_row row, initial, remembered[8];
    size_t remembered_count;
    struct cursor rest; /* the instructions that apply from the offset `reached` on */
    uint64_t reached;
};

/* Leaves the rules in machine->row. */
bool cfi_run(struct cfi_machine *machine, const struct eh_entry *entry, uint64_t address);
/* The same, after a run that succeeded for this entry and an address that was no higher. */
bool cfi_run_on(struct cfi_machine *machine, const struct eh_entry *entry, uint64_t address);
