/* What the folded stacks of a run and of a comparison share. */
#pragma once

/* Allocates a name that can stand between semicolons. */
char *folded_name(const char *name);
