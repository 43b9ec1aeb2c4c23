#include "plugins/python_trace/stack.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 256

/* A thread starts out with no room and no calls, so that the fast paths need no other check. */
static struct entry no_entry;
static struct python_thread unknown = {.top = &no_entry, .last = &no_entry, .bottom = &no_entry};

_Thread_local __attribute__((tls_model("initial-exec"))) struct python_thread *this_thread =
    &unknown;

/* A thread ends without the GIL, so it stays in this list, for a later one to take over. */
static struct python_thread *threads;
static pthread_key_t end_key;

static void end_thread(void *thread)
{
    this_thread = &unknown;
    ((struct python_thread *)thread)->has_ended = true;
}

static void forget_other_threads(void)
{
    for (struct python_thread *thread = threads; thread; thread = thread->next)
        if (thread != this_thread)
            thread->has_ended = true;
}

bool stack_prepare_process(void)
{
    return !pthread_key_create(&end_key, end_thread) &&
           !pthread_atfork(NULL, NULL, forget_other_threads);
}

static bool adopt_thread(void)
{
    struct python_thread *thread = threads;

    while (thread && !thread->has_ended)
        thread = thread->next;
    if (!thread) {
        struct entry *entries = calloc(FIRST_CAPACITY, sizeof(*entries));

        if (!entries || !(thread = malloc(sizeof(*thread)))) {
            free(entries);
            return false;
        }
        *thread = (struct python_thread){.top = entries,
                                         .last = entries + FIRST_CAPACITY - 1,
                                         .bottom = entries,
                                         .next = threads};
        threads = thread;
    }
    for (; thread->top > thread->bottom; thread->top--)
        if (thread->top->kind == ENTRY_REGION)
            Py_DecRef((PyObject *)thread->top->key);
    thread->hidden = thread->hides = thread->starts = 0;
    thread->has_ended = false;
    pthread_setspecific(end_key, thread);
    this_thread = thread;
    return true;
}

static bool grow(struct python_thread *thread)
{
    size_t count = (size_t)(thread->last - thread->bottom) + 1;
    struct entry *entries = realloc(thread->bottom, 2 * count * sizeof(*entries));

    if (!entries)
        return false;
    thread->bottom = entries;
    thread->top = entries + count - 1;
    thread->last = entries + 2 * count - 1;
    return true;
}

struct python_thread *stack_with_room(void)
{
    if (this_thread->top < this_thread->last ||
        (this_thread == &unknown ? adopt_thread() : grow(this_thread)))
        return this_thread;
    PyErr_NoMemory();
    return NULL;
}

static void note_once(bool *has_noted, const char *what, const char *why, const char *fix)
{
    if (!*has_noted)
        runtime->note(false, what, why, fix);
    *has_noted = true;
}

static void remove_entry(struct python_thread *thread, struct entry *entry)
{
    memmove(entry, entry + 1, (size_t)(thread->top - entry) * sizeof(*entry));
    thread->top--;
}

static bool is_recorded(const struct entry *entry)
{
    return entry->kind != ENTRY_SILENT && entry->kind != ENTRY_PRUNING;
}

/* Ends the calls from `first` inwards, as far as the regions inside them allow. */
static void end_calls_from(struct python_thread *thread, struct entry *first)
{
    static bool has_noted;
    bool is_under_region = false;

    for (struct entry *entry = thread->top; entry >= first; entry--) {
        if (entry->kind == ENTRY_REGION) {
            is_under_region = true;
        } else if (!is_recorded(entry)) {
            thread->hidden -= entry->kind == ENTRY_PRUNING;
            remove_entry(thread, entry);
        } else if (is_under_region) {
            *entry = (struct entry){.kind = ENTRY_RETURNED};
            note_once(&has_noted, "the true total time of some Python functions",
                      "they returned or yielded inside a region that they had opened, and are "
                      "shown as lasting until it ends",
                      "exclude them from tracing, or close the region in the call that opens it");
        } else {
            remove_entry(thread, entry);
            runtime->end();
        }
    }
}

bool stack_return(const void *key)
{
    struct python_thread *thread = this_thread;

    for (struct entry *entry = thread->top; entry > thread->bottom; entry--)
        if (entry->key == key) {
            end_calls_from(thread, entry);
            return true;
        }
    return false;
}

void stack_end_calls(void)
{
    end_calls_from(this_thread, this_thread->bottom + 1);
}

bool stack_any_thread_is_in_a_call(void)
{
    for (struct python_thread *thread = threads; thread; thread = thread->next)
        for (struct entry *entry = thread->top; !thread->has_ended && entry > thread->bottom;
             entry--)
            if (entry->kind == ENTRY_CALL || entry->kind == ENTRY_PRUNING)
                return true;
    return false;
}

unsigned stack_count_starts(void)
{
    unsigned count = 0;

    for (struct python_thread *thread = threads; thread; thread = thread->next)
        count += thread->has_ended ? 0 : thread->starts;
    return count;
}

bool stack_push_region(PyObject *name)
{
    OWNED *holder = NULL;
    const char *text = utf8_of(name, &holder);
    struct python_thread *thread = stack_with_room();

    if (!thread)
        return false;
    *++thread->top = (struct entry){retain(name), NULL, ENTRY_REGION};
    runtime->begin(runtime->name(text, CATEGORY_USER), 0);
    return true;
}

/* Under a name of its own, so that the count of calls stays true. */
static void begin_again(const struct entry *entry)
{
    bool is_region = entry->kind == ENTRY_REGION;
    OWNED *holder = NULL;
    const char *label =
        is_region ? utf8_of((PyObject *)entry->key, &holder) : entry->function->label;
    int before = (int)(is_region ? strlen(label) : strcspn(label, ARGUMENTS_MARK));
    char text[1024];

    snprintf(text, sizeof(text), "%.*s%.400s (continued)", MIN(before, 600), label,
             label[before] ? label + before + 1 : "");
    runtime->begin(runtime->name(text, is_region ? CATEGORY_USER : CATEGORY_PYTHON), 0);
}

static struct entry *find_region(struct python_thread *thread, PyObject *name)
{
    for (struct entry *entry = thread->top; entry > thread->bottom; entry--)
        if (entry->kind == ENTRY_REGION &&
            (!name || entry->key == name || !PyUnicode_Compare((PyObject *)entry->key, name)))
            return entry;
    return NULL;
}

void stack_pop_region(PyObject *name)
{
    static bool has_noted;
    struct python_thread *thread = this_thread;
    struct entry *region = find_region(thread, name);

    if (!region) {
        note_once(&has_noted, "the ends of some regions",
                  "the program popped a region that was not open on that thread",
                  "pop each region by the name, and on the thread, that pushed it");
        return;
    }

    PyObject *own_name = (PyObject *)region->key;
    struct entry *first = region, *kept;
    while (first[-1].kind == ENTRY_RETURNED)
        first--;
    for (struct entry *entry = first; entry <= thread->top; entry++)
        if (is_recorded(entry))
            runtime->end();
    kept = first;
    for (struct entry *entry = region + 1; entry <= thread->top; entry++)
        if (entry->kind != ENTRY_RETURNED)
            *kept++ = *entry;
    thread->top = kept - 1;
    for (ptrdiff_t i = first - thread->bottom; i <= thread->top - thread->bottom; i++)
        if (is_recorded(&thread->bottom[i]))
            begin_again(&thread->bottom[i]);
    Py_DecRef(own_name);
}
