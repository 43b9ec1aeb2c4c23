/* The probe images of this process, for unwinders to find. Looking takes no lock. */
#pragma once

#include "format/probes.h"
#include "runtime/unwind/modules.h"

#define MAX_IMAGES 4096

/* One thread at a time may add and remove. `bias` and `name` are those of the image's module. */
bool images_add(const struct probe_header *header, uintptr_t bias, uint32_t name);
void images_remove(const struct probe_header *header);
bool images_find(uintptr_t address, struct module *module);
/* What an address in the image stands for; NULL if nothing. */
const struct probe_origin *images_origin(const struct probe_header *header, uintptr_t address);
