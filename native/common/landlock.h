// Landlock's three system calls. A failure is recorded with check().
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Takes the rights and scopes to handle, and returns a descriptor or -1.
int create_ruleset(uint64_t file_rights, uint64_t port_rights, uint64_t scopes);

// Grants rights beneath a folder, or those of them that apply to a file.
bool add_rule(int ruleset, int fd, uint64_t rights);

bool apply_ruleset(int ruleset);
