#pragma once

#include <stdbool.h>

// Prepares process 1 of a container of systemd-nspawn or LXC, which start it as root with
// capabilities, and then gives up all of them. The engines' own options for that would run the
// container's getent, or keep the bounding set.
// The words are HOSTNAME UMASK USER GROUP, and then the supplementary groups.
bool enter_system_container(char **words);
