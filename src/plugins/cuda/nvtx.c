/* NVTX's ranges and marks. Each library has its own copy of NVTX, and each asks us to fill it in.
 */
#include <stdlib.h>
#include <string.h>

#include "plugins/cuda/cuda.h"
#include "plugins/cuda/nccl.h"

#define TEXT_SIZE 512
#define LONGEST_CHARACTER 4
#define UNNAMED "[unnamed]"

/* NULL is the default domain. */
struct domain {
    struct domain *next;
    bool is_nccl;
    char name[];
};

static struct domain *_Atomic domains;

/* As UTF-8, whatever the program's locale. */
static const char *narrow(const wchar_t *wide, char text[TEXT_SIZE])
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    size_t size = 0;

    for (; wide && *wide && size + LONGEST_CHARACTER < TEXT_SIZE; wide++) {
        uint32_t code = (uint32_t)*wide;

        if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
            code = 0xfffd;

        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        text[size++] = (char)(leads[more] | code >> 6 * more);
        while (more--)
            text[size++] = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    text[size] = '\0';
    return text;
}

static const char *message_of(const struct nvtx_event *event, char text[TEXT_SIZE])
{
    if (!event || !event->message)
        return UNNAMED;
    if (event->message_type == NVTX_WIDE_TEXT)
        return narrow(event->message, text);
    return event->message_type == NVTX_TEXT || event->message_type == NVTX_REGISTERED_TEXT
               ? event->message
               : UNNAMED;
}

static const char *name_of(const struct domain *domain)
{
    return domain ? domain->name : NULL;
}

static bool is_nccl(const struct domain *domain)
{
    return domain && domain->is_nccl;
}

static bool is_wanted(const struct domain *domain)
{
    return !is_nccl(domain) && wants(GPU_DOMAIN_MARKERS);
}

static void mark_in(const struct domain *domain, const struct nvtx_event *event)
{
    char text[TEXT_SIZE];

    if (is_wanted(domain))
        runtime->marker_mark(name_of(domain), message_of(event, text));
}

static uint64_t start_in(const struct domain *domain, const struct nvtx_event *event)
{
    char text[TEXT_SIZE];

    return is_wanted(domain) ? runtime->marker_start(name_of(domain), message_of(event, text)) : 0;
}

static void stop_range(uint64_t range)
{
    runtime->marker_stop(range);
}

static void stop_in(const struct domain *domain, uint64_t range)
{
    (void)domain;
    stop_range(range);
}

/* A push and a pop give what they give with no tool. */
static int push_in(const struct domain *domain, const struct nvtx_event *event)
{
    char text[TEXT_SIZE];
    bool has_payloads = event && event->payload_type == NVTX_HAS_PAYLOADS && event->payloads &&
                        event->payload_count > 0;

    if (is_nccl(domain))
        nccl_begin(message_of(event, text), has_payloads ? event->payloads : NULL,
                   has_payloads ? (size_t)event->payload_count : 0);
    else if (is_wanted(domain))
        runtime->marker_push(name_of(domain), message_of(event, text));
    return NVTX_DEPTH_UNKNOWN;
}

static int pop_in(const struct domain *domain)
{
    if (is_nccl(domain))
        nccl_end();
    else if (is_wanted(domain))
        runtime->marker_pop(name_of(domain));
    return NVTX_DEPTH_UNKNOWN;
}

static int pop_range(void)
{
    return pop_in(NULL);
}

#define EVENT(type, text) (&(struct nvtx_event){.message_type = (type), .message = (text)})

/* The default domain has each call in three forms. `give` is `return`, or nothing for void. */
#define IN_THREE_FORMS(type, give, verb) \
    static type verb##_event(const struct nvtx_event *event) \
    { \
        give verb##_in(NULL, event); \
    } \
    static type verb##_text(const char *text) \
    { \
        give verb##_in(NULL, EVENT(NVTX_TEXT, text)); \
    } \
    static type verb##_wide(const wchar_t *text) \
    { \
        give verb##_in(NULL, EVENT(NVTX_WIDE_TEXT, text)); \
    }

IN_THREE_FORMS(void, , mark)
IN_THREE_FORMS(uint64_t, return, start)
IN_THREE_FORMS(int, return, push)

/* The handle is a copy of the text. NVTX has no call that ends its life. */
static const char *register_text(const struct domain *domain, const char *text)
{
    (void)domain;
    return text ? strdup(text) : NULL;
}

static const char *register_wide(const struct domain *domain, const wchar_t *wide)
{
    char text[TEXT_SIZE];

    return register_text(domain, narrow(wide, text));
}

static const struct domain *create_domain(const char *name)
{
    if (!name)
        return NULL;
    for (const struct domain *known = domains; known; known = known->next)
        if (!strcmp(known->name, name))
            return known;

    size_t size = strlen(name) + 1;
    struct domain *domain = malloc(sizeof(*domain) + size);
    if (!domain)
        return NULL;
    memcpy(domain->name, name, size);
    domain->is_nccl = !strcmp(name, NCCL_DOMAIN);
    domain->next = domains;
    while (!atomic_compare_exchange_weak(&domains, &domain->next, domain))
        ;
    return domain;
}

static const struct domain *create_wide_domain(const wchar_t *name)
{
    char text[TEXT_SIZE];

    return create_domain(narrow(name, text));
}

static uint64_t register_schema(const struct domain *domain, const struct nvtx_schema *schema)
{
    static _Atomic uint64_t next_id = NVTX_FIRST_TOOL_SCHEMA;

    if (!schema)
        return 0;

    uint64_t id = schema->given & NVTX_SCHEMA_HAS_ID ? schema->id : next_id++;
    if (is_nccl(domain))
        nccl_learn_schema(id, schema);
    return id;
}

/* We do not show payloads, but these calls pair with those that have none. */
static int push_payloads(const struct domain *domain, const void *payloads, size_t count)
{
    (void)payloads, (void)count;
    return push_in(domain, NULL);
}

static int pop_payloads(const struct domain *domain, const void *payloads, size_t count)
{
    (void)payloads, (void)count;
    return pop_in(domain);
}

static void stop_payloads(const struct domain *domain, uint64_t range, const void *payloads,
                          size_t count)
{
    (void)payloads, (void)count;
    stop_in(domain, range);
}

#define SLOT(slot, name, function) [slot] = (nvtx_function *)(function),

static void fill_module(const struct nvtx_callbacks *callbacks, uint32_t module,
                        nvtx_function *const functions[], size_t function_count)
{
    nvtx_function ***slots = NULL;
    unsigned count = 0;

    if (!callbacks->get_slots(module, &slots, &count) || !slots)
        return;
    for (size_t i = 0; i < MIN(count, function_count); i++)
        if (functions[i] && slots[i])
            *slots[i] = functions[i];
}

/* After a 0, NVTX does nothing, as with no tool. */
EXPORT int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t));
EXPORT int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t))
{
    static nvtx_function *const core[] = {NVTX_CORE_CALLS(SLOT)};
    static nvtx_function *const of_domains[] = {NVTX_DOMAIN_CALLS(SLOT)};
    const struct nvtx_callbacks *callbacks = get_table(NVTX_TABLE_CALLBACKS);

    if (!callbacks || callbacks->size < sizeof(*callbacks) || !injection_find_runtime() ||
        (!wants(GPU_DOMAIN_MARKERS) && !wants(GPU_DOMAIN_COLLECTIVES)))
        return 0;
    fill_module(callbacks, NVTX_CORE, core, ARRAY_SIZE(core));
    fill_module(callbacks, NVTX_DOMAINS, of_domains, ARRAY_SIZE(of_domains));
    return 1;
}

EXPORT int InitializeInjectionNvtxExtension(const struct nvtx_extension *extension);
EXPORT int InitializeInjectionNvtxExtension(const struct nvtx_extension *extension)
{
    static nvtx_function *const functions[] = {NVTX_PAYLOAD_CALLS(SLOT)};

    if (extension->module != NVTX_PAYLOADS || extension->layout < NVTX_OLDEST_LAYOUT ||
        extension->layout > NVTX_NEWEST_LAYOUT || !extension->segment_count ||
        !injection_find_runtime())
        return 0;
    for (size_t i = 0; i < MIN(extension->segments->slot_count, ARRAY_SIZE(functions)); i++)
        if (functions[i])
            extension->segments->slots[i] = (intptr_t)functions[i];
    return 1;
}
