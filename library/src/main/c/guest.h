// The first process of a container, of gVisor or of a virtual machine.
#pragma once

#include "channel.h"

#include <pthread.h>

// With a user and a group, it first becomes those in a user namespace. Both may be NULL.
int run_guest(const char *user, const char *group);

// The same in a pod, whose supervisor listens at a port of its localhost.
int run_pod(const char *port);

// Enters a new user namespace, as this user and group.
bool become(const char *user, const char *group);

// The thread takes no signal.
bool start_thread(pthread_t *thread, void *(*work)(void *), void *argument);

// What the supervisor asks of a guest before it trusts it with a command.
void try_paths(struct message *request);     // try (read|write|no-read|no-write PATH)...
void try_route(struct message *request);     // no-route
void show_file(struct message *request);     // show PATH; answers with its first line
void show_landlock(struct message *request); // landlock-abi
void try_stat(struct message *request);      // try-stat: whether GNU ls can work

// What it asks of a machine.
void put_file(struct message *request); // put PATH TEXT
void graft(struct message *request);    // graft SOURCE TARGET: a bind mount
