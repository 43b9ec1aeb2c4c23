#include "devices/amd/smi.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "devices/amd/smi_abi.h"
#include "devices/sensors.h"
#include "format/gpu.h"

#define MOST_HANDLES 256

struct smi_gpu {
    uint64_t pci;
    void *handle;
};

static struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define SMI_POINTER(name, parameters) int(*name) parameters;
    SMI_FUNCTIONS(SMI_POINTER)
#undef SMI_POINTER
    struct smi_state state;
    struct smi_version version;
    VEC(struct smi_gpu) gpus;
} smi;

static PRINTF_LIKE(1, 2) void set_text(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(smi.state.text, sizeof(smi.state.text), format, args);
    va_end(args);
}

/* The library's text is the status's name, then a colon and a sentence. */
static struct short_text explain(int status)
{
    struct short_text name;
    const char *text = NULL;

    if (!smi.status_code_to_string(status, &text) && text && strcspn(text, ":") < sizeof(name.text))
        snprintf(name.text, sizeof(name.text), "%.*s", (int)strcspn(text, ":"), text);
    else
        snprintf(name.text, sizeof(name.text), "status %d", status);
    return name;
}

static void *load(void)
{
    static const char *const endings[] = {".27", ".26", ""};
    const char *root = getenv("ROCM_PATH");
    char *installed = must_format("%s/lib/", root && *root ? root : "/opt/rocm");
    const char *folders[] = {"", installed};
    void *library = NULL;

    set_text("was not found");
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
        for (size_t j = 0; j < ARRAY_SIZE(endings) && !library; j++) {
            char *name = must_format("%slibamd_smi.so%s", folders[i], endings[j]);

            library = dlopen(name, RTLD_LAZY);

            const char *error = library ? NULL : dlerror();
            if (error && !(text_starts_with(error, name) && strstr(error, "cannot open")))
                set_text("cannot be loaded: %s", error);
            free(name);
        }
    free(installed);
    return library;
}

static void list_gpus(void)
{
    void *sockets[MOST_HANDLES], *handles[MOST_HANDLES];
    uint32_t socket_count = MOST_HANDLES;

    if (smi.get_socket_handles(&socket_count, sockets))
        return;
    for (uint32_t socket = 0; socket < MIN(socket_count, MOST_HANDLES); socket++) {
        uint32_t count = MOST_HANDLES;
        uint64_t address;

        if (smi.get_processor_handles(sockets[socket], &count, handles))
            continue;
        for (uint32_t i = 0; i < MIN(count, MOST_HANDLES); i++) {
            if (smi.get_gpu_device_bdf(handles[i], &address))
                continue;

            uint32_t place = address & 0xffff;
            uint64_t pci = gpu_pci((uint32_t)(address >> 16), place >> 8, place >> 3, place);
            vec_push(&smi.gpus, (struct smi_gpu){pci, handles[i]});
        }
    }
}

static bool start(void *library)
{
    const char *missing = NULL;

#define SMI_LOOK_UP(name, parameters) \
    smi.name = dlsym(library, "amdsmi_" #name); \
    missing = smi.name ? missing : #name;
    SMI_FUNCTIONS(SMI_LOOK_UP)
#undef SMI_LOOK_UP
    if (!smi.get_lib_version || smi.get_lib_version(&smi.version)) {
        set_text("does not tell its version");
        return false;
    }
    /* The metrics have no size or version of their own, and their fields move. */
    if (smi.version.major != 26 && smi.version.major != 27) {
        set_text("is version %u, and only 26 and 27 are known", smi.version.major);
        return false;
    }
    if (missing) {
        set_text("lacks amdsmi_%s", missing);
        return false;
    }

    int status = smi.init(SMI_START_GPUS);
    if (status) {
        set_text("does not start: %s", explain(status).text);
        return false;
    }
    list_gpus();

    Dl_info place = {.dli_fname = "?"};
    dladdr(smi.init, &place);
    set_text("%s, version %u.%u.%u", place.dli_fname, smi.version.major, smi.version.minor,
             smi.version.release);
    return true;
}

const struct smi_state *smi_start(void)
{
    if (!*smi.state.text) {
        void *library = load();

        smi.state.is_ready = library && start(library);
    }
    return &smi.state;
}

/* The library's order is not the runtime's. The first partition speaks for the whole GPU. */
static void *handle_of(uint64_t pci)
{
    smi_start();
    vec_each (gpu, &smi.gpus)
        if (gpu->pci == pci)
            return gpu->handle;
    return NULL;
}

static void place_fields(struct metrics_table *table)
{
    static const struct {
        enum table_field field;
        uint16_t width, count;
        bool is_by_partition;
        uint16_t offset_26, offset_27;
    } members[] = {
#define SMI_ROW(field, member, ...) {FIELD_##field, __VA_ARGS__},
        SMI_METRICS(SMI_ROW)
#undef SMI_ROW
    };
    bool is_26 = smi.version.major == 26;
    uint16_t partitions = smi.version.minor <= SMI_LAST_KNOWN_MINOR ? SMI_PARTITIONS : 1;

    for (size_t i = 0; i < ARRAY_SIZE(members); i++)
        if (!metrics_table_has(table, members[i].field))
            table->places[members[i].field] = (struct table_place){
                .offset = is_26 ? members[i].offset_26 : members[i].offset_27,
                .width = members[i].width,
                .count = members[i].count,
                .partitions = members[i].is_by_partition ? partitions : 1,
                .stride = is_26 ? SMI_PARTITION_SIZE_26 : SMI_PARTITION_SIZE_27};
}

void smi_read_table(struct metrics_table *table, uint64_t pci)
{
    void *gpu = handle_of(pci);

    memset(table, 0, sizeof(*table));
    /* What the library leaves alone is unknown. */
    memset(table->bytes, 0xff, sizeof(table->bytes));

    int status = gpu ? smi.get_gpu_metrics_info(gpu, table->bytes) : SMI_OK;
    if (!smi.state.is_ready)
        snprintf(table->why, sizeof(table->why), "AMD SMI %.110s", smi.state.text);
    else if (!gpu)
        snprintf(table->why, sizeof(table->why), "AMD SMI has no GPU at this address");
    else if (status)
        snprintf(table->why, sizeof(table->why), "AMD SMI gives %s", explain(status).text);
    else
        place_fields(table);
}

bool smi_read_memory_used(uint64_t pci, uint64_t *bytes)
{
    void *gpu = handle_of(pci);

    return gpu && !smi.get_gpu_memory_usage(gpu, SMI_VRAM, bytes) && !sensors_is_marker(*bytes);
}
