/* For JSON that is written as it goes. */
#pragma once

#include <stdio.h>

/* Quotes and escapes any bytes. */
void json_text_put(FILE *out, const char *text);
