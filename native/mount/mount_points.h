// Makes and removes mount points in a running sandbox's own file systems.
#pragma once

#include "common/channel.h"

// mount-point NAME KIND TARGET [mount]
// NAME is a relative path in the mount, which may be read-only. Mounts inside it are not entered.
// KIND is folder, file, or link with its TARGET; whatever is in the way is renamed. With "none", an
// empty folder, an empty file or a link is removed.
void change_mount_point(struct message *request);
