/* Unwind tables and DWARF expressions, as the runtime reads them in a signal handler. */
#include "fuzz.h"
#include "runtime/unwind/cfi.h"

/* Expressions may read any mapped word, which a sanitizer objects to. Here only this is mapped. */
static _Alignas(CPU_PAGE_SIZE) uint64_t fake_stack[CPU_PAGE_SIZE / sizeof(uint64_t)];
#define sys_is_readable(page) ((page) == (uintptr_t)fake_stack)
#include "runtime/unwind/expression.c" // NOLINT(bugprone-suspicious-include)

void fuzz_expression(const uint8_t *data, size_t size)
{
    uint64_t registers[CPU_REGISTERS], first = (uintptr_t)fake_stack, result;

    for (size_t i = 0; i < CPU_REGISTERS; i++)
        registers[i] = fake_stack[i] = (uintptr_t)&fake_stack[i * i];
    expression_evaluate(cursor_over(data, size), registers, &(struct stack_memory){0},
                        size % 2 ? &first : NULL, &result);
}

static void follow_rule(const struct cfi_rule *rule)
{
    if (rule->how == CFI_AT_EXPRESSION || rule->how == CFI_IS_EXPRESSION)
        fuzz_expression((const uint8_t *)rule->value, rule->detail);
}

static void follow_entry(const struct eh_entry *entry)
{
    struct cfi_machine machine;

    if (!cfi_run(&machine, entry, entry->start + entry->size / 2) ||
        !cfi_run_on(&machine, entry, entry->start + entry->size - 1))
        return;
    follow_rule(&machine.row.cfa);
    for (size_t i = 0; i < CPU_REGISTERS; i++)
        follow_rule(&machine.row.registers[i]);
}

/* .eh_frame_hdr and then .eh_frame, as they lie in a module. */
void fuzz_eh_frame(const uint8_t *data, size_t size)
{
    const struct eh_span header = {data, size, 0x100000};
    uint64_t start = MIN(eh_frame_address(header) - header.address, size), offset = 0;
    const struct eh_span frames = {data + start, size - start, header.address + start};
    struct eh_entry entry, found;

    while (eh_frame_next(frames, &offset, &entry) == EH_ENTRY) {
        follow_entry(&entry);
        if (eh_frame_find(header, frames, entry.start, &found))
            require(entry.start - found.start < found.size);
    }
    if (eh_frame_find(header, frames, header.address - size, &found))
        follow_entry(&found);
}
