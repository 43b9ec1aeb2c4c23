/* AMD GPUs, from the files that the amdgpu driver keeps in sysfs, and failing those AMD SMI. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "devices/amd/amdgpu.h"
#include "devices/amd/metrics_table.h"
#include "devices/amd/smi.h"
#include "devices/amd/sysfs.h"
#include "devices/device.h"

#define GFX90A 90010
#define JOULES_PER_COUNT 0x1p-16
#define NO_FIELD FIELD_COUNT

/* A sensor's own file comes first, since it has no revisions. The table stands in for it. */
struct source {
    const char *folder, *file;
    double file_scale;
    enum table_field field;
    double field_scale;
};

struct sysfs_gpu {
    char *folder, *hwmon, *processes;
    char temperature[32];
    const char *power;
    uint64_t pci, kfd_id, target;
    bool is_lacked_by_smi[FIELD_COUNT];
};

/* A table is read only if something needs it. */
struct look {
    struct sysfs_gpu *gpu;
    struct sensor_values *values;
    bool has_table, has_smi_table;
    struct metrics_table table, smi_table;
};

static uint64_t property(const char *properties, const char *name)
{
    char *key = must_format("\n%s ", name);
    const char *at = strstr(properties, key);
    uint64_t number = at ? strtoull(at + strlen(key), NULL, 10) : 0;

    free(key);
    return number;
}

static bool has_file(const char *folder, const char *name)
{
    char *path = must_format("%s/%s", folder, name);
    bool exists = !access(path, F_OK);

    free(path);
    return exists;
}

/* The junction is the hottest place, and the one that rocprof-sys reports. */
static void choose_hwmon_files(struct sysfs_gpu *gpu)
{
    char *above = must_format("%s/hwmon", gpu->folder), name[32], label[32];
    text_vec folders = folder_list(above);
    unsigned chosen = 1;

    gpu->hwmon = must_strdup(folders.count ? folders.items[0] : above);
    for (unsigned number = 1; number <= 8; number++) {
        snprintf(name, sizeof(name), "temp%u_label", number);
        sysfs_line(gpu->hwmon, name, label, sizeof(label));
        chosen = strcmp(label, "junction") ? chosen : number;
    }
    snprintf(gpu->temperature, sizeof(gpu->temperature), "temp%u_input", chosen);
    gpu->power = has_file(gpu->hwmon, "power1_input") ? "power1_input" : "power1_average";
    text_vec_free(&folders);
    free(above);
}

/* A partition has its GPU's address but for the function, and no sensors of its own. */
static struct sysfs_gpu *whole_of(const device_vec *devices, const struct device *partition)
{
    vec_each (device, devices)
        if (device->pci >> 3 == partition->pci >> 3)
            return device->handle;
    return NULL;
}

static void add_node(struct device_search *search, const char *node, const char *properties)
{
    uint64_t place = property(properties, "location_id"), id = property(properties, "unique_id"),
             target = property(properties, "gfx_target_version"),
             minor = property(properties, "drm_render_minor");
    char *folder = must_format("%s/class/drm/renderD%" PRIu64 "/device", search->sysfs_root, minor);
    struct device device = {.family = &amd_gpus, .index = (int)search->devices.count};
    char product[64];

    device.pci = gpu_pci((unsigned)property(properties, "domain"), (unsigned)place >> 8,
                         (unsigned)place >> 3, (unsigned)place);
    if (id)
        snprintf(device.uuid, sizeof(device.uuid), "GPU-%016" PRIx64, id);

    struct sysfs_gpu *gpu =
        has_file(folder, "mem_info_vram_used") ? NULL : whole_of(&search->devices, &device);
    if (!gpu) {
        gpu = must_calloc(1, sizeof(*gpu));
        gpu->folder = must_strdup(folder);
        gpu->processes = must_format("%s/class/kfd/kfd/proc", search->sysfs_root);
        gpu->pci = device.pci;
        gpu->target = target;
        sysfs_number(node, "gpu_id", &gpu->kfd_id);
        choose_hwmon_files(gpu);
    }
    sysfs_line(gpu->folder, "product_name", product, sizeof(product));
    snprintf(device.name, sizeof(device.name), "%s (gfx%u%x%x)", *product ? product : "AMD GPU",
             (unsigned)(target / 10000), (unsigned)(target / 100 % 100), (unsigned)(target % 100));
    device.handle = gpu;
    vec_push(&search->devices, device);
    free(folder);
}

/* A container sees every GPU in sysfs, but the runtime counts only those that it can open. */
static bool is_usable(const struct device_search *search, const char *properties)
{
    char path[64];

    snprintf(path, sizeof(path), "/dev/dri/renderD%" PRIu64,
             property(properties, "drm_render_minor"));
    return strcmp(search->sysfs_root, "/sys") != 0 || !access(path, R_OK | W_OK);
}

void amd_keep_visible(device_vec *devices)
{
    const char *rocr = getenv("ROCR_VISIBLE_DEVICES"), *hip = getenv("HIP_VISIBLE_DEVICES");

    hip = hip && *hip ? hip : getenv("CUDA_VISIBLE_DEVICES");
    if (rocr)
        devices_keep_listed(devices, rocr);
    if (hip)
        devices_keep_listed(devices, hip);
}

/* The runtime numbers GPUs as KFD does, and not by their addresses. */
static void find(struct device_search *search)
{
    char properties[4096] = "\n", version[64];
    bool has_unusable = false;

    for (unsigned number = 0;; number++) {
        char *node = must_format("%s/class/kfd/kfd/topology/nodes/%u", search->sysfs_root, number);
        bool exists = !access(node, F_OK);
        bool is_gpu =
            file_read_text(properties + 1, sizeof(properties) - 1, "%s/properties", node) &&
            property(properties, "simd_count");

        if (is_gpu && is_usable(search, properties))
            add_node(search, node, properties);
        else
            has_unusable |= is_gpu;
        free(node);
        if (!exists)
            break;
    }
    if (has_unusable && !search->devices.count)
        snprintf(search->trouble, sizeof(search->trouble),
                 "no GPU's /dev/dri/renderD* can be opened");
    sysfs_line(search->sysfs_root, "module/amdgpu/version", version, sizeof(version));
    snprintf(search->versions, sizeof(search->versions), "amdgpu %s",
             *version ? version : "of the kernel");
    amd_keep_visible(&search->devices);
}

static const struct metrics_table *table_of(struct look *look)
{
    if (!look->has_table)
        metrics_table_read(&look->table, look->gpu->folder);
    look->has_table = true;
    return &look->table;
}

/* The driver's table if it has the field, or else AMD SMI's. */
static const struct metrics_table *table_with(struct look *look, enum table_field field)
{
    bool *is_lacked = &look->gpu->is_lacked_by_smi[field];

    if (metrics_table_has(table_of(look), field) || (*is_lacked && !*look->table.why))
        return &look->table;
    if (!look->has_smi_table)
        smi_read_table(&look->smi_table, look->gpu->pci);
    look->has_smi_table = true;
    /* When both can read the table and neither has the field, the GPU has no such sensor. */
    *is_lacked = !*look->table.why && !metrics_table_has(&look->smi_table, field);
    return &look->smi_table;
}

static void fail_in_table(struct look *look, enum sensor sensor, enum table_field field)
{
    const struct metrics_table *table = table_of(look);

    if (*table->why)
        sensors_fail(look->values, sensor, "%s; %s", table->why,
                     *look->smi_table.why ? look->smi_table.why : "AMD SMI marks it as unknown");
    else
        sensors_fail(look->values, sensor, "gpu_metrics 1.%u %s", table->revision,
                     metrics_table_count(table, field) ? "marks it as unknown"
                                                       : "does not have it");
}

static void read_one(struct look *look, enum sensor sensor, struct source source)
{
    uint64_t raw;

    if (!sensors_want(look->values, sensor))
        return;

    int status = source.file ? sysfs_number(source.folder, source.file, &raw) : -ENOENT;
    /* The driver converts the units of a mark too. */
    uint64_t unscaled = status ? 0 : (uint64_t)((double)raw * MIN(source.file_scale, 1) + 0.5);
    if (!status && !sensors_is_marker(raw) && !sensors_is_marker(unscaled))
        sensors_add(look->values, sensor, (double)raw * source.file_scale);
    else if (sensor == SENSOR_MEMORY && smi_read_memory_used(look->gpu->pci, &raw))
        sensors_add(look->values, sensor, (double)raw);
    else if (source.field != NO_FIELD &&
             metrics_table_get(table_with(look, source.field), source.field, 0, &raw))
        sensors_add(look->values, sensor, (double)raw * source.field_scale);
    else if (source.file)
        sensors_fail(look->values, sensor, "%s: %s", source.file,
                     status ? strerror(-status) : "the driver marks it as unknown");
    else
        fail_in_table(look, sensor, source.field);
}

static void read_field(struct look *look, enum sensor sensor, enum table_field field, double scale)
{
    read_one(look, sensor, (struct source){.field = field, .field_scale = scale});
}

/* The table has room for more engines and links than a GPU has. */
static void read_each(struct look *look, enum sensor sensor, enum table_field field, double scale)
{
    bool has_any = false;
    uint64_t raw;

    if (!sensors_want(look->values, sensor))
        return;

    const struct metrics_table *table = table_with(look, field);
    for (unsigned index = 0; index < metrics_table_count(table, field); index++) {
        if (!metrics_table_get(table, field, index, &raw))
            continue;
        sensors_add_named(look->values, sensor, (double)raw * scale, "%s [%u]",
                          sensor_kinds[sensor].label, index);
        has_any = true;
    }
    if (!has_any)
        fail_in_table(look, sensor, field);
}

/* KFD keeps it for each process, in microseconds. */
static void read_sdma(const struct sysfs_gpu *gpu, struct sensor_values *values)
{
    text_vec processes = folder_list(gpu->processes);
    char *name = must_format("sdma_%" PRIu64, gpu->kfd_id);
    uint64_t sum = 0, us;

    vec_each (process, &processes)
        sum += sysfs_number(*process, name, &us) ? 0 : us;
    if (access(gpu->processes, R_OK))
        sensors_fail(values, SENSOR_SDMA_TIME, "class/kfd/kfd/proc: %s", strerror(errno));
    else
        sensors_add(values, SENSOR_SDMA_TIME, (double)sum * NS_PER_US);
    text_vec_free(&processes);
    free(name);
}

static void read_sensors(const struct device *device, struct sensor_values *values)
{
    struct sysfs_gpu *gpu = device->handle;
    const char *folder = gpu->folder, *hwmon = gpu->hwmon;
    struct look look = {.gpu = gpu, .values = values};
    uint64_t raw;

    read_one(&look, SENSOR_BUSY, (struct source){folder, "gpu_busy_percent", 1, FIELD_BUSY, 1});
    read_one(&look, SENSOR_MEMORY_BUSY,
             (struct source){folder, "mem_busy_percent", 1, FIELD_MEMORY_BUSY, 1});
    /* Most GPUs have no such sensor, so that its lack is not news, and no reason for AMD SMI. */
    if (sensors_want(values, SENSOR_MEDIA_BUSY) &&
        metrics_table_get(table_of(&look), FIELD_MEDIA_BUSY, 0, &raw))
        sensors_add(values, SENSOR_MEDIA_BUSY, (double)raw);
    read_one(&look, SENSOR_TEMPERATURE,
             (struct source){hwmon, gpu->temperature, 1e-3, FIELD_HOTSPOT, 1});
    read_one(&look, SENSOR_POWER, (struct source){hwmon, gpu->power, 1e-6, FIELD_WATTS, 1});
    /* Before 1.4, the count's unit is stated for MI200 alone. */
    if (sensors_want(values, SENSOR_ENERGY) && table_of(&look)->revision < 4 &&
        gpu->target != GFX90A)
        sensors_fail(values, SENSOR_ENERGY, "this GPU does not count it in a known unit");
    else
        read_field(&look, SENSOR_ENERGY, FIELD_ENERGY, JOULES_PER_COUNT);
    read_one(&look, SENSOR_MEMORY, (struct source){folder, "mem_info_vram_used", 1, NO_FIELD, 0});
    read_one(&look, SENSOR_CLOCK, (struct source){hwmon, "freq1_input", 1e-6, FIELD_CLOCK, 1});
    read_one(&look, SENSOR_MEMORY_CLOCK,
             (struct source){hwmon, "freq2_input", 1e-6, FIELD_MEMORY_CLOCK, 1});
    read_each(&look, SENSOR_VIDEO_BUSY, FIELD_VCN, 1);
    read_each(&look, SENSOR_JPEG_BUSY, FIELD_JPEG, 1);
    if (sensors_want(values, SENSOR_SDMA_TIME))
        read_sdma(gpu, values);
    read_each(&look, SENSOR_XGMI_READ, FIELD_XGMI_READ, KIB);
    read_each(&look, SENSOR_XGMI_WRITTEN, FIELD_XGMI_WRITTEN, KIB);
    read_field(&look, SENSOR_PCIE_WIDTH, FIELD_PCIE_WIDTH, 1);
    read_field(&look, SENSOR_PCIE_SPEED, FIELD_PCIE_SPEED, 0.1);
    read_field(&look, SENSOR_PCIE_BANDWIDTH, FIELD_PCIE_BANDWIDTH, 1);
}

const struct device_family amd_gpus = {
    .name = "AMD GPU",
    .vendor = "AMD",
    .fix = "join the group that owns it, or pass it into the container",
    .find = find,
    .read = read_sensors,
};
