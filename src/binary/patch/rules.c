#include "binary/patch/rules.h"

#include <string.h>

const struct cfi_row rules_without_frame = {
    .cfa = {CFI_IN_REGISTER, CPU_SP, sizeof(uint64_t)},
    .registers[CPU_PC] = {CFI_AT_OFFSET, 0, -(int64_t)sizeof(uint64_t)},
};

enum rules_state rules_find(struct rules *rules, uint64_t address)
{
    struct eh_entry *entry = &rules->entry;
    bool is_read;

    if (rules->state == RULES_FOUND && address >= rules->address &&
        address - entry->start < entry->size)
        is_read = cfi_run_on(&rules->machine, entry, address);
    else if (eh_frame_find(rules->map->eh_header, rules->map->eh_frames, address, entry))
        is_read = !entry->is_signal_frame && cfi_run(&rules->machine, entry, address);
    else
        return rules->state = RULES_ABSENT;
    rules->address = address;
    return rules->state = is_read ? RULES_FOUND : RULES_UNREADABLE;
}

bool rules_can_stand_for(struct rules *rules, uint64_t place, uint64_t model)
{
    if (rules_find(rules, place) != RULES_FOUND)
        return rules->state == RULES_ABSENT;

    struct cfi_row row = rules->machine.row;
    return rules_find(rules, model) == RULES_FOUND &&
           !memcmp(&row, &rules->machine.row, sizeof(row));
}
