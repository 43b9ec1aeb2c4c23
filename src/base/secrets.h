/* Keeps tokens, keys and passwords out of what we write. */
#pragma once

#include "base/bytes.h"

#define SECRET_MASK "***"

/* Whether a variable or a flag, such as HF_TOKEN or --api-key, looks as if it holds a secret. */
bool secret_is_named(const char *name);
/* A copy of a command, whose words end with NULs, with the values of such names and the passwords
 * in URLs masked. */
byte_vec secrets_mask(const char *command, size_t size);
