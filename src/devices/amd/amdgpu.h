/* What AMD's sensors and its counters share. */
#pragma once

#include "devices/device.h"

/* Numbers and hides GPUs as HIP does: by ROCR_VISIBLE_DEVICES, and then by HIP's own variable. */
void amd_keep_visible(device_vec *devices);
