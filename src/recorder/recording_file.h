/* Creates the recorder's file, and keeps it when its folder is renamed or removed. */
#pragma once

#include "recorder/session.h"

struct recording_file {
    int folder_fd;
    char *folder; /* from the root, where it was last seen */
    char *name;
};

/* Opens the session's writer. */
int recording_file_create(struct recording_file *file, struct session *session, const char *folder,
                          const char *program);
/* A writer that folds replaces its file from time to time, and must know where that is. */
void recording_file_follow(struct recording_file *file, struct writer *writer);
/* If it has been removed, this first puts a copy where it was. */
void recording_file_close(struct recording_file *file, struct writer *writer);
