#include "devices/device.h"

#include <ctype.h>
#include <string.h>

/* NULL if no device fits, or if several do. */
static struct device *find_entry(device_vec *devices, const char *entry)
{
    struct device *found = NULL;

    entry += strspn(entry, " ");
    vec_each (device, devices) {
        bool fits = isdigit((unsigned char)*entry)
                        ? device->index == strtol(entry, NULL, 10)
                        : *entry && !strncasecmp(device->uuid, entry, strcspn(entry, " "));

        if (!fits || device->index == DEVICE_HIDDEN)
            continue;
        if (found && found->handle != device->handle)
            return NULL;
        found = found ? found : device;
    }
    return found;
}

void devices_keep_listed(device_vec *devices, const char *list)
{
    text_vec entries = text_split(list, ",");
    int *places = must_calloc(devices->count + 1, sizeof(*places)), count = 0;

    vec_each (entry, &entries) {
        const struct device *device = find_entry(devices, *entry);

        if (!device || places[device - devices->items])
            break;
        places[device - devices->items] = ++count;
    }
    vec_each (device, devices)
        device->index = places[device - devices->items] - 1;
    free(places);
    text_vec_free(&entries);
}

struct short_text device_address(const struct device *device)
{
    struct short_text address;
    unsigned place = device->pci & 0xffff;

    snprintf(address.text, sizeof(address.text), "%04x:%02x:%02x.%x", (uint32_t)(device->pci >> 16),
             place >> 8, place >> 3 & 31, place & 7);
    return address;
}
