/* The names of files that are open: one may have none yet, or another by now. */
#pragma once

/*
 * Creates a file with no name in the folder of `path`, so that a kill leaves nothing of it. -errno,
 * with no message, where that cannot be done, as on NFS.
 */
int nameless_file_create(const char *path);
/* Puts it in the place of whatever is at `path`. 0, or -errno with no message. */
int nameless_file_name(int fd, const char *path);

/* Allocates the path that an open folder has now, or gives NULL if it has been removed. */
char *open_folder_path(int fd);
