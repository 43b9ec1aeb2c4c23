/* Finds the calls that never return. */
#include <string.h>

#include "base/text.h"
#include "binary/code/survey.h"

#define MAX_ROUNDS 4

static bool is_known_not_to_return(const char *name)
{
    static const char *const names[] = {
        "abort",
        "exit",
        "_exit",
        "_Exit",
        "quick_exit",
        "pthread_exit",
        "thrd_exit",
        "longjmp",
        "_longjmp",
        "siglongjmp",
        "__longjmp_chk",
        "__assert_fail",
        "__assert_perror_fail",
        "__stack_chk_fail",
        "__chk_fail",
        "__libc_start_main",
        "__pthread_unwind_next",
        "_Unwind_Resume",
        "__cxa_throw",
        "__cxa_rethrow",
        "__cxa_bad_cast",
        "__cxa_bad_typeid",
        "__cxa_call_unexpected",
        "__cxa_throw_bad_array_new_length",
        "_ZSt9terminatev",
        "_gfortran_stop_string",
        "_gfortran_stop_numeric",
        "_gfortran_error_stop_string",
        "_gfortran_error_stop_numeric",
        "_gfortran_runtime_error",
        "_gfortran_runtime_error_at",
        "_gfortran_os_error",
        "_gfortran_os_error_at",
    };

    if (text_starts_with(name, "_ZSt"))
        if (text_starts_with(name + 4 + strspn(name + 4, "0123456789"), "__throw_"))
            return true;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

struct verdicts {
    const struct code_map *map;
    struct map by_address; /* of an entry, a stub or a slot */
};

enum { MAY_RETURN = 1, NEVER_RETURNS };

static bool never_returns(struct verdicts *verdicts, const struct instruction *transfer)
{
    const struct code_layout *layout = verdicts->map->layout;
    uint64_t address = transfer->target ? transfer->target : slot_used_by(layout, transfer);
    uint32_t verdict = address ? map_get(&verdicts->by_address, address) : MAY_RETURN;

    if (!verdict) {
        const char *name = code_map_import_of(verdicts->map, transfer);

        verdict = name && is_known_not_to_return(name) ? NEVER_RETURNS : MAY_RETURN;
        map_put(&verdicts->by_address, address, verdict);
    }
    return verdict == NEVER_RETURNS;
}

static bool has_way_back(struct verdicts *verdicts, const struct code_function *function)
{
    for (size_t i = function->instructions.count; i-- > 0;) {
        const struct instruction *instruction = &function->instructions.items[i];

        if (instruction->flow == FLOW_RETURN || instruction->flow == FLOW_EITHER_JUMP)
            return true;
        if ((instruction->flow == FLOW_TAIL_CALL || instruction->flow == FLOW_TAIL_BRANCH) &&
            !never_returns(verdicts, instruction))
            return true;
        if (ends_part(function, instruction) && instruction->flow != FLOW_JUMP &&
            instruction->flow != FLOW_TAIL_CALL && instruction->flow != FLOW_STOP &&
            !(instruction->flow == FLOW_CALL && never_returns(verdicts, instruction)))
            return true;
    }
    return false;
}

void survey_find_final_calls(struct survey *survey)
{
    struct verdicts verdicts = {.map = survey->map};
    bool has_news = true;

    for (int round = 0; round < MAX_ROUNDS && has_news; round++) {
        has_news = false;
        vec_each (function, &survey->map->functions) {
            if (function->obstacle ||
                map_get(&verdicts.by_address, function->entry) == NEVER_RETURNS ||
                has_way_back(&verdicts, function))
                continue;
            map_put(&verdicts.by_address, function->entry, NEVER_RETURNS);
            has_news = true;
        }
    }
    vec_each (function, &survey->map->functions) {
        vec_each (instruction, &function->instructions) {
            if (instruction->flow != FLOW_CALL)
                continue;
            if (never_returns(&verdicts, instruction))
                instruction->flags |= CALL_NEVER_RETURNS;
            function->has_indirect_calls |=
                !instruction->target && !code_map_import_of(survey->map, instruction);
        }
    }
    map_free(&verdicts.by_address);
}
