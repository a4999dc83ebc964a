// Finds the paths of open files and folders, and classifies them by the table.
#pragma once

#include "place.h"

int open_fd_folder(void);

// These return zero or an errno. The first takes room for PATH_MAX bytes.
int read_path(int fd, char *path);

// Set a place's path and path_class.
int classify_entry(struct place *place);
int classify_file(struct place *place);

// Whether the folder still has the path that it was found at.
bool is_in_place(const struct place *place);
