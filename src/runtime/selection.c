#include "runtime/selection.h"

#include <string.h>

#include "runtime/names.h"
#include "runtime/process.h"

static uint32_t names[sizeof(recorder.settings.selected_regions)];
static size_t name_count;
static _Atomic unsigned threads_inside;

void selection_prepare_process(void)
{
    for (const char *text = recorder.settings.selected_regions; *text; text += strlen(text) + 1) {
        names[name_count++] = names_intern(text, strlen(text), CATEGORY_USER);
        names[name_count++] = names_intern(text, strlen(text), CATEGORY_GPU_MARKER);
    }
}

static bool is_selected(uint32_t name)
{
    for (size_t i = 0; i < name_count; i++)
        if (name >= WIRE_NAME_FIRST && name == names[i])
            return true;
    return false;
}

bool selection_enter_range(uint32_t name)
{
    if (!is_selected(name))
        return false;
    if (threads_inside++ == 0)
        process_update_gate();
    return true;
}

void selection_leave_range(void)
{
    if (--threads_inside == 0)
        process_update_gate();
}

bool selection_is_outside(void)
{
    return selection_is_on() && !threads_inside;
}

void selection_begin(struct thread_state *state, uint32_t name)
{
    if (state->selected_depth) {
        state->selected_depth++;
        return;
    }
    state->selected_depth = selection_enter_range(name);
}

void selection_end(struct thread_state *state)
{
    if (state->selected_depth && --state->selected_depth == 0)
        selection_leave_range();
}

void selection_end_thread(struct thread_state *state)
{
    state->selected_depth = MIN(state->selected_depth, 1);
    selection_end(state);
}

void selection_restart_alone(void)
{
    threads_inside = local.thread && local.thread->state.selected_depth;
}
