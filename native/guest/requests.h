// The requests that only a guest gets.
#pragma once

#include "common/channel.h"

// Checks that the supervisor makes before it starts a command in a guest.
void try_paths(struct message *request);     // try (read|write|no-read|no-write PATH)...
void try_route(struct message *request);     // no-route
void show_file(struct message *request);     // show PATH; answers with its first line
void show_landlock(struct message *request); // landlock-abi
void try_stat(struct message *request);      // try-stat: whether GNU ls can work

// For a virtual machine.
void put_file(struct message *request);   // put PATH TEXT
void bind_mount(struct message *request); // bind SOURCE TARGET: a bind mount

// skip-confinement landlock|everything; no answer
void skip_confinement(struct message *request);
