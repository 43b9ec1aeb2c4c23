#include "runtime/unwind/cfi.h"

#include "runtime/unwind/cfi_operations.h"

static struct cfi_rule offset_rule(enum cfi_how how, uint64_t factored,
                                   const struct eh_entry *entry)
{
    return (struct cfi_rule){how, .value = (int64_t)(factored * (uint64_t)entry->data_alignment)};
}

static struct cfi_rule expression_rule(enum cfi_how how, struct cursor *in)
{
    struct cursor code = cursor_take(in, cursor_varint(in));

    return (struct cfi_rule){how, (uint32_t)cursor_left(&code), (int64_t)(uintptr_t)code.at};
}

static uint32_t read_register(struct cursor *in)
{
    uint64_t number = cursor_varint(in);

    return (uint32_t)MIN(number, CPU_REGISTERS);
}

static bool set_register(struct cfi_machine *machine, unsigned operation, uint32_t number,
                         struct cursor *in, const struct eh_entry *entry)
{
    struct cfi_rule rule = {CFI_SAME, 0, 0};

    switch (operation) {
    case CFA_OFFSET_EXTENDED:
        rule = offset_rule(CFI_AT_OFFSET, cursor_varint(in), entry);
        break;
    case CFA_OFFSET_EXTENDED_SIGNED:
        rule = offset_rule(CFI_AT_OFFSET, (uint64_t)cursor_varint_signed(in), entry);
        break;
    case CFA_GNU_NEGATIVE_OFFSET:
        rule = offset_rule(CFI_AT_OFFSET, -cursor_varint(in), entry);
        break;
    case CFA_VAL_OFFSET:
        rule = offset_rule(CFI_IS_OFFSET, cursor_varint(in), entry);
        break;
    case CFA_VAL_OFFSET_SIGNED:
        rule = offset_rule(CFI_IS_OFFSET, (uint64_t)cursor_varint_signed(in), entry);
        break;
    case CFA_RESTORE_EXTENDED:
        rule = machine->initial.registers[number % CPU_REGISTERS];
        break;
    case CFA_UNDEFINED:
        rule.how = CFI_UNDEFINED;
        break;
    case CFA_SAME_VALUE:
        break;
    case CFA_REGISTER:
        rule = (struct cfi_rule){CFI_IN_REGISTER, read_register(in), 0};
        break;
    case CFA_EXPRESSION:
        rule = expression_rule(CFI_AT_EXPRESSION, in);
        break;
    case CFA_VAL_EXPRESSION:
        rule = expression_rule(CFI_IS_EXPRESSION, in);
        break;
    default:
        return false;
    }
    /* Vector registers play no part in unwinding. */
    if (number < CPU_REGISTERS)
        machine->row.registers[number] = rule;
    return true;
}

static bool apply(struct cfi_machine *machine, unsigned operation, struct cursor *in,
                  const struct eh_entry *entry)
{
    struct cfi_rule *cfa = &machine->row.cfa;

    if (operation >= CFA_OFFSET)
        return set_register(machine,
                            operation >= CFA_RESTORE ? CFA_RESTORE_EXTENDED : CFA_OFFSET_EXTENDED,
                            operation & 0x3f, in, entry);
    if (operation == CFA_DEF_CFA || operation == CFA_DEF_CFA_SIGNED ||
        operation == CFA_DEF_CFA_REGISTER) {
        cfa->how = CFI_IN_REGISTER;
        cfa->detail = read_register(in);
    }
    switch (operation) {
    case CFA_NOP:
    case CFA_DEF_CFA_REGISTER:
        return true;
    case CFA_GNU_ARGS_SIZE:
        cursor_varint(in);
        return true;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_OFFSET:
        cfa->value = (int64_t)cursor_varint(in);
        return cfa->how == CFI_IN_REGISTER;
    case CFA_DEF_CFA_SIGNED:
    case CFA_DEF_CFA_OFFSET_SIGNED:
        cfa->value = offset_rule(CFI_SAME, (uint64_t)cursor_varint_signed(in), entry).value;
        return cfa->how == CFI_IN_REGISTER;
    case CFA_DEF_CFA_EXPRESSION:
        *cfa = expression_rule(CFI_IS_EXPRESSION, in);
        return true;
    case CFA_REMEMBER_STATE:
        if (machine->remembered_count == ARRAY_SIZE(machine->remembered))
            return false;
        machine->remembered[machine->remembered_count++] = machine->row;
        return true;
    case CFA_RESTORE_STATE:
        if (!machine->remembered_count)
            return false;
        machine->row = machine->remembered[--machine->remembered_count];
        return true;
    default:
        return set_register(machine, operation, read_register(in), in, entry);
    }
}

/* Applies the instructions for the first `offset` + 1 bytes of the function. */
static bool run(struct cfi_machine *machine, const struct eh_entry *entry, uint64_t offset)
{
    struct cursor *in = &machine->rest;

    while (machine->reached <= offset && cursor_left(in)) {
        unsigned operation = *in->at++;

        if (operation >= CFA_ADVANCE && operation < CFA_OFFSET)
            machine->reached += (operation & 0x3f) * entry->code_alignment;
        else if (operation >= CFA_ADVANCE_1 && operation <= CFA_ADVANCE_4)
            machine->reached +=
                cursor_fixed(in, 1U << (operation - CFA_ADVANCE_1)) * entry->code_alignment;
        else if (!apply(machine, operation, in, entry))
            return false;
    }
    return !in->failed;
}

bool cfi_run_on(struct cfi_machine *machine, const struct eh_entry *entry, uint64_t address)
{
    return run(machine, entry, address - entry->start) && machine->row.cfa.how != CFI_SAME;
}

bool cfi_run(struct cfi_machine *machine, const struct eh_entry *entry, uint64_t address)
{
    machine->row = machine->initial = (struct cfi_row){0};
    machine->remembered_count = machine->reached = 0;
    machine->rest = entry->common_rules;
    if (entry->return_register != CPU_PC || !run(machine, entry, 0))
        return false;
    machine->initial = machine->row;
    machine->rest = entry->rules;
    machine->reached = 0;
    return cfi_run_on(machine, entry, address);
}
