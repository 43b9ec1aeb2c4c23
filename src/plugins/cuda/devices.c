/* The name and the PCI address of each GPU that the process uses. */
#include <dlfcn.h>

#include "plugins/cuda/cuda.h"

#define MAX_DEVICES 64

static struct device {
    uint64_t pci;
    char name[128];
    _Atomic bool is_used;
    bool is_announced;
} devices[MAX_DEVICES];

static int known_count;

void devices_look_up(void)
{
    void *driver = known_count ? NULL : dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);

    if (!driver)
        return;

    int (*get_count)(int *) = dlsym(driver, "cuDeviceGetCount");
    int (*get)(int *, int) = dlsym(driver, "cuDeviceGet");
    int (*get_name)(char *, int, int) = dlsym(driver, "cuDeviceGetName");
    int (*get_attribute)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");
    int count = 0;

    /* It fails until the program's cuInit has returned. */
    if (!get_count || !get || !get_name || !get_attribute || get_count(&count))
        return;
    known_count = MIN(count, MAX_DEVICES);
    for (int i = 0; i < known_count; i++) {
        int handle, domain, bus, slot;

        if (get(&handle, i))
            continue;
        get_name(devices[i].name, sizeof(devices[i].name) - 1, handle);
        if (!get_attribute(&domain, DEVICE_PCI_DOMAIN, handle) &&
            !get_attribute(&bus, DEVICE_PCI_BUS, handle) &&
            !get_attribute(&slot, DEVICE_PCI_SLOT, handle))
            devices[i].pci = gpu_pci((uint32_t)domain, (uint32_t)bus, (uint32_t)slot, 0);
    }
}

void devices_mark_used(uint32_t ordinal)
{
    if (ordinal < MAX_DEVICES && !devices[ordinal].is_used)
        devices[ordinal].is_used = true;
}

void devices_announce(void)
{
    for (int i = 0; i < known_count; i++) {
        struct device *device = &devices[i];

        if (!device->is_used || device->is_announced)
            continue;
        device->is_announced = true;
        runtime->device(&(struct gpu_identity){(uint32_t)i, device->pci, device->name, "NVIDIA"});
    }
}
