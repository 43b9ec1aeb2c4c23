/* A copy, in a file, of what the command prints on standard error. */
#pragma once

/* From now on, each line is also appended to the file. Its folder is created. */
int log_file_start(const char *path);
