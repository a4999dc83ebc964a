// What the gate does differently when its command is a guest's 9p file server. The server looks a
// file up by name after opening it, also for the guest's fstat, and ignores the result of close.
#pragma once

#include "common/channel.h"
#include "common/seccomp_notify.h"

// file-server VIEW, before "gate": the server finds each root at its path beneath this folder
void expect_file_server(struct message *request);

// Turns a path in that view into the one that the table and the supervisor know.
void strip_served_prefix(char *path);

// Returns UNHANDLED for a call that is gated as any command's is.
int handle_file_server_call(const struct call *call, int number);
