// Every request begins with PATH, the place inside, and CREATE: 1 if that place and its parents may
// be made, 0 if they must exist.
#pragma once

#include "channel.h"

bool begin_mounts(int sandbox_namespace);

void mount_bind(
    struct message *request); // ... SOURCE ro|rw|held|device|again (from the view itself)
void mount_tmpfs(struct message *request);   // ... MODE SIZE
void mount_overlay(struct message *request); // ... LOWER UPPER WORK
void mount_file(struct message *request);    // ... NAME CONTENT
void mount_mask(struct message *request);    // ... empty|denied
void make_link(struct message *request);     // ... TARGET
void seal_mount(struct message *request);    // makes the mount at PATH read-only

// show PATH...: binds each read-only at its own place, up to the first that fails. The answer's
// value is how many were bound.
void show_paths(struct message *request);

// hold FOLDER UPPER [WORK]: from now on, a "held" bind sees the host's folder through a layer.
// Without WORK, it sees UPPER in the folder's place.
void hold_folder(struct message *request);

// Mounts the whole view but /proc and /dev on a folder, in the keeper's copy of the host's mounts.
bool expose_view(const char *folder);
