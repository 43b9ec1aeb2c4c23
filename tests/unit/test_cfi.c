/* Our reading of unwind tables, against libdw's. */
#include "unit.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gnu/libc-version.h>
#include <string.h>

#include "binary/functions.h"
#include "runtime/unwind/cfi.h"
#include "runtime/unwind/expression.h"

static struct cfi_machine machine;

static GElf_Shdr open_libc(struct elf_file *file, struct functions *functions)
{
    Dl_info libc;
    GElf_Shdr code;

    assert_true(dladdr(gnu_get_libc_version(), &libc));
    assert_int_equal(elf_file_open(file, -1, libc.dli_fname, ""), 0);
    assert_non_null(elf_file_section(file, ".text", &code));
    functions_load(functions, file, &(struct elf_file){0});
    return code;
}

static void assert_same_register(Dwarf_Frame *frame, int number)
{
    const struct cfi_rule *ours = &machine.row.registers[number];
    Dwarf_Op room[3], *theirs;
    size_t count;

    assert_int_equal(dwarf_frame_register(frame, number, room, &theirs, &count), 0);

    bool is_at_offset = count && count <= 2 && theirs[0].atom == DW_OP_call_frame_cfa &&
                        (count == 1 || theirs[1].atom == DW_OP_plus_uconst);
    assert_int_equal(ours->how == CFI_AT_OFFSET, is_at_offset);
    assert_int_equal(ours->how == CFI_SAME || ours->how == CFI_UNDEFINED, count == 0);
    if (is_at_offset)
        assert_int_equal(ours->value, count == 1 ? 0 : theirs[1].number);
}

static void assert_same_rules(Dwarf_Frame *frame, const struct eh_entry *entry)
{
    const struct cfi_rule *ours = &machine.row.cfa;
    bool is_signal_frame;
    Dwarf_Op *theirs;
    size_t count;

    dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
    assert_int_equal(entry->is_signal_frame, is_signal_frame);
    assert_int_equal(dwarf_frame_cfa(frame, &theirs, &count), 0);
    assert_int_equal(ours->how == CFI_IN_REGISTER, count == 1 && theirs->atom == DW_OP_bregx);
    if (ours->how == CFI_IN_REGISTER)
        assert_true(ours->detail == theirs->number && (uint64_t)ours->value == theirs->number2);
    assert_same_register(frame, CPU_PC);
    for (size_t i = 0; i < CPU_CALLEE_SAVED; i++)
        assert_same_register(frame, cpu_callee_saved[i]);
}

TEST(the_rules_throughout_libc_are_those_that_libdw_finds)
{
    struct elf_file file;
    struct functions functions;
    GElf_Shdr code = open_libc(&file, &functions);
    Dwarf_CFI *table = dwarf_getcfi_elf(file.elf);
    size_t compared = 0;

    for (uint64_t address = code.sh_addr; address < code.sh_addr + code.sh_size; address += 3) {
        struct eh_entry entry;
        Dwarf_Frame *frame;
        bool is_covered = !dwarf_cfi_addrframe(table, address, &frame);

        assert_int_equal(eh_frame_find(functions.eh_header, functions.eh_frames, address, &entry),
                         is_covered);
        if (!is_covered)
            continue;
        assert_true(cfi_run(&machine, &entry, address));
        assert_same_rules(frame, &entry);
        free(frame);
        compared++;
    }
    assert_true(compared > 100000);
    dwarf_cfi_end(table);
    functions_free(&functions);
    elf_file_close(&file);
}

static struct eh_span damaged_copy(struct eh_span span, uint64_t *seed)
{
    uint8_t *bytes = must_calloc(span.size, 1);

    memcpy(bytes, span.data, span.size);
    for (size_t i = 0; i < span.size / 100; i++)
        bytes[next_random(seed) % span.size] = (uint8_t)next_random(seed);
    return (struct eh_span){bytes, span.size, span.address};
}

TEST(damaged_tables_are_never_read_past_their_ends)
{
    struct elf_file file;
    struct functions functions;
    GElf_Shdr code = open_libc(&file, &functions);
    size_t worked = 0, refused = 0;

    for (uint64_t round = 0; round < 30; round++) {
        uint64_t seed = round;
        struct eh_span header = damaged_copy(functions.eh_header, &seed);
        struct eh_span frames = damaged_copy(functions.eh_frames, &seed);

        for (uint64_t address = code.sh_addr; address < code.sh_addr + code.sh_size;
             address += 101) {
            struct eh_entry entry;
            bool works = eh_frame_find(header, frames, address, &entry) &&
                         cfi_run(&machine, &entry, address);

            worked += works;
            refused += !works;
        }
        free((void *)header.data);
        free((void *)frames.data);
    }
    assert_true(worked > 10000 && refused > 10000);
    functions_free(&functions);
    elf_file_close(&file);
}

static bool evaluate(const uint8_t *code, size_t size, const uint64_t *registers, uint64_t *result)
{
    return expression_evaluate(cursor_over(code, size), registers, &(struct stack_memory){0}, NULL,
                               result);
}

#define EVALUATE(registers, result, ...) \
    evaluate((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}), registers, \
             result)

TEST(expressions_give_known_answers)
{
    uint64_t saved = 0x1122334455667788, result;
    uint64_t registers[CPU_REGISTERS] = {[CPU_FP] = (uintptr_t)&saved + 8, [CPU_SP] = 1000};

    /* What linkers write for a PLT: one more word is on the stack from byte 11 of each entry. */
    for (registers[CPU_PC] = 0x1020; registers[CPU_PC] < 0x1030; registers[CPU_PC]++) {
        assert_true(EVALUATE(registers, &result, DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15,
                             DW_OP_and, DW_OP_lit11, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus));
        assert_int_equal(result, registers[CPU_PC] < 0x102b ? 1008 : 1016);
    }
    assert_true(EVALUATE(registers, &result, DW_OP_breg6, 0x78, DW_OP_deref) && result == saved);
    assert_true(EVALUATE(registers, &result, DW_OP_breg6, 0x78, DW_OP_deref_size, 2) &&
                result == 0x7788);
    assert_true(EVALUATE(registers, &result, DW_OP_lit1, DW_OP_lit2, DW_OP_lit7, DW_OP_rot,
                         DW_OP_minus, DW_OP_mul) &&
                result == -7ULL);
    assert_true(
        EVALUATE(registers, &result, DW_OP_const1s, 0xf8, DW_OP_lit2, DW_OP_div, DW_OP_abs) &&
        result == 4);
    assert_true(EVALUATE(registers, &result, DW_OP_lit5, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_neg) &&
                result == 5);
}

TEST(bad_expressions_fail_safely)
{
    const uint64_t registers[CPU_REGISTERS] = {0};
    uint64_t result;

    assert_false(EVALUATE(registers, &result, DW_OP_plus));
    assert_false(EVALUATE(registers, &result, DW_OP_lit1, DW_OP_lit0, DW_OP_div));
    assert_false(EVALUATE(registers, &result, DW_OP_skip, 0xfd, 0xff));
    assert_false(EVALUATE(registers, &result, DW_OP_skip, 0x00, 0x80));
    assert_false(EVALUATE(registers, &result, DW_OP_lit1, DW_OP_skip, 0xfc, 0xff));
    assert_false(EVALUATE(registers, &result, DW_OP_const2u, 0x00, 0x10, DW_OP_deref));
    assert_false(EVALUATE(registers, &result, DW_OP_breg31, 0));
}

RUN_TESTS(cmocka_unit_test(the_rules_throughout_libc_are_those_that_libdw_finds),
          cmocka_unit_test(damaged_tables_are_never_read_past_their_ends),
          cmocka_unit_test(expressions_give_known_answers),
          cmocka_unit_test(bad_expressions_fail_safely))
