// Restrictions that the first process puts on itself, and that every descendant inherits.
#pragma once

#include "common/channel.h"

#include <linux/filter.h>

void create_landlock_ruleset(struct message *request); // landlock FILE-RIGHTS SCOPES [PORT-RIGHTS]
void allow_path(struct message *request);              // allow RIGHTS PATH...
void allow_stream(struct message *request);            // allow-stream RIGHTS [file]
void limit_processes(struct message *request);         // processes COUNT
void limit_cpus(struct message *request);              // cpus COUNT
void confine(struct message *request);                 // confine INSTRUCTION...

// RLIMIT_NPROC counts the write gate's threads, so the limit is set before anyone knows whether to
// allow for them. A command that has no gate takes that allowance back.
void drop_gate_thread_allowance(void);

bool drop_capabilities(void);
bool is_confined(void);

// For a guest whose kernel has no Landlock, and for a virtual machine, whose commands are root.
// Nothing in berm-init calls these, so the linker leaves them out of it.
void skip_landlock(void);
void skip_all_confinement(void);

// Applies the ruleset that was begun after "confine". A process in one Landlock domain cannot trace
// one in a sibling domain, nor open its descriptors through /proc.
bool separate_from_other_commands(void);

// Unpacks the instructions that follow a request's name, into room for BPF_MAXINSNS of them.
void read_filter(struct message *request, struct sock_fprog *filter);
