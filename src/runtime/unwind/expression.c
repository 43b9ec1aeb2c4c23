#include "runtime/unwind/expression.h"

#include "runtime/unwind/cfi_operations.h"

/* Expressions can loop. */
#define MAX_STEPS 256

struct machine {
    struct cursor code;
    const uint8_t *start;
    uint64_t stack[16];
    size_t depth;
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth < ARRAY_SIZE(machine->stack))
        machine->stack[machine->depth++] = value;
    else
        cursor_fail(&machine->code);
}

static uint64_t peek(struct machine *machine, uint64_t below)
{
    if (below < machine->depth)
        return machine->stack[machine->depth - 1 - below];
    cursor_fail(&machine->code);
    return 0;
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);

    machine->depth -= machine->depth > 0;
    return value;
}

static bool combine(unsigned operation, uint64_t a, uint64_t b, uint64_t *result)
{
    int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;

    if ((operation == OP_DIV || operation == OP_MOD) && b == 0)
        return false;
    /* clang-format off */
    switch (operation) {
    case OP_AND:   *result = a & b; break;
    case OP_OR:    *result = a | b; break;
    case OP_XOR:   *result = a ^ b; break;
    case OP_PLUS:  *result = a + b; break;
    case OP_MINUS: *result = a - b; break;
    case OP_MUL:   *result = a * b; break;
    case OP_DIV:   *result = signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b); break;
    case OP_MOD:   *result = a % b; break;
    case OP_SHL:   *result = b < 64 ? a << b : 0; break;
    case OP_SHR:   *result = b < 64 ? a >> b : 0; break;
    case OP_SHRA:  *result = (uint64_t)(signed_a >> MIN(b, 63)); break;
    case OP_EQ:    *result = a == b; break;
    case OP_NE:    *result = a != b; break;
    case OP_GE:    *result = signed_a >= signed_b; break;
    case OP_GT:    *result = signed_a > signed_b; break;
    case OP_LE:    *result = signed_a <= signed_b; break;
    case OP_LT:    *result = signed_a < signed_b; break;
    default:       return false;
    }
    /* clang-format on */
    return true;
}

static bool jump(struct machine *machine, bool taken)
{
    int64_t distance = cursor_fixed_signed(&machine->code, 2);

    if (!taken)
        return true;
    if (distance < machine->start - machine->code.at ||
        distance > (int64_t)cursor_left(&machine->code))
        return false;
    machine->code.at += distance;
    return true;
}

static bool load(struct machine *machine, struct stack_memory *memory, uint64_t size)
{
    uint64_t word;

    if (!size || size > sizeof(word) || !stack_read_guess(memory, pop(machine), &word))
        return false;
    push(machine, word & (~0ULL >> (64 - 8 * size)));
    return true;
}

/* Moves the top of the stack down past `count` values. */
static void sink(struct machine *machine, size_t count)
{
    uint64_t top = peek(machine, 0);

    peek(machine, count);
    if (machine->code.failed)
        return;
    for (size_t i = 0; i < count; i++)
        machine->stack[machine->depth - 1 - i] = peek(machine, i + 1);
    machine->stack[machine->depth - 1 - count] = top;
}

static bool push_register(struct machine *machine, const uint64_t *registers, uint64_t number)
{
    if (number < CPU_REGISTERS)
        push(machine, registers[number] + (uint64_t)cursor_varint_signed(&machine->code));
    return number < CPU_REGISTERS;
}

static bool step(struct machine *machine, const uint64_t *registers, struct stack_memory *memory)
{
    struct cursor *code = &machine->code;
    unsigned operation = *code->at++;
    uint64_t value;

    switch (operation) {
    case OP_LITERAL_0 ... OP_LITERAL_31:
        value = operation - OP_LITERAL_0;
        break;
    case OP_CONST_1U ... OP_CONST_8S: {
        size_t size = (size_t)1 << ((operation - OP_CONST_1U) / 2);

        value =
            operation % 2 ? (uint64_t)cursor_fixed_signed(code, size) : cursor_fixed(code, size);
        break;
    }
    case OP_ADDRESS:
        value = cursor_fixed(code, sizeof(value));
        break;
    case OP_CONST_ULEB:
        value = cursor_varint(code);
        break;
    case OP_CONST_SLEB:
        value = (uint64_t)cursor_varint_signed(code);
        break;
    case OP_DUP:
    case OP_OVER:
        value = peek(machine, operation == OP_OVER);
        break;
    case OP_PICK:
        value = peek(machine, cursor_fixed(code, 1));
        break;
    case OP_PLUS_CONST:
        value = pop(machine);
        value += cursor_varint(code);
        break;
    case OP_ABS:
    case OP_NEG:
        value = pop(machine);
        value = operation == OP_NEG || (int64_t)value < 0 ? -value : value;
        break;
    case OP_NOT:
        value = ~pop(machine);
        break;
    case OP_BASE_REGISTER_0 ... OP_BASE_REGISTER_31:
        return push_register(machine, registers, operation - OP_BASE_REGISTER_0);
    case OP_BASE_REGISTER:
        return push_register(machine, registers, cursor_varint(code));
    case OP_DEREF:
    case OP_DEREF_SIZE:
        return load(machine, memory, operation == OP_DEREF ? sizeof(value) : cursor_fixed(code, 1));
    case OP_SKIP:
    case OP_BRANCH:
        return jump(machine, operation == OP_SKIP || pop(machine));
    case OP_SWAP:
    case OP_ROT:
        sink(machine, operation == OP_SWAP ? 1 : 2);
        return true;
    case OP_DROP:
        pop(machine);
        return true;
    case OP_NOP:
        return true;
    default:
        value = pop(machine);
        if (!combine(operation, pop(machine), value, &value))
            return false;
    }
    push(machine, value);
    return true;
}

bool expression_evaluate(struct cursor code, const uint64_t *registers, struct stack_memory *memory,
                         const uint64_t *first, uint64_t *result)
{
    struct machine machine = {.code = code, .start = code.at};

    if (first)
        push(&machine, *first);
    for (int steps = 0; cursor_left(&machine.code); steps++)
        if (steps == MAX_STEPS || !step(&machine, registers, memory) || machine.code.failed)
            return false;
    *result = pop(&machine);
    return !machine.code.failed;
}
