/* Finds the modules that the loader has added, and gives probes to those that are to have some. */
#pragma once

#include "base/common.h"

/* Before a module's constructors. `caller` is an address in that module. */
void probed_modules_look(uintptr_t caller);
void probed_modules_before_close(void);
void probed_modules_after_close(void);
/* Silences the sites that the recorder has switched off since the last call. Safe in handlers. */
void probed_modules_heed_budget(void);
/* In the child of a fork. */
void probed_modules_restart_alone(void);
