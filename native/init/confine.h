// Restrictions that init puts on itself, and that every descendant inherits.
#pragma once

#include "common/channel.h"

#include <linux/filter.h>

void create_landlock_ruleset(struct message *request); // landlock FILE-RIGHTS SCOPES [PORT-RIGHTS]
void allow_path(struct message *request);              // allow RIGHTS PATH...
void allow_stream(struct message *request);            // allow-stream RIGHTS [file]
void limit_processes(struct message *request);         // processes COUNT
void limit_cpus(struct message *request);              // cpus COUNT
void confine(struct message *request);                 // confine INSTRUCTION...

// RLIMIT_NPROC counts init's threads, and is set before it is known which there will be. So it
// includes an allowance for all, from which a command removes the unused part.
void drop_thread_allowance(bool has_gate);

bool drop_capabilities(void);
bool is_confined(void);

// For a guest whose kernel has no Landlock, and for a virtual machine, whose commands are root.
// Nothing in berm-init calls these, so the linker leaves them out of it.
void skip_landlock(void);
void skip_all_confinement(void);

// Applies the ruleset that was created after "confine". A process in one Landlock domain cannot
// ptrace one in a sibling domain, nor open its descriptors through /proc. Signals are not scoped,
// so that a command can end a server that an earlier one started.
bool separate_from_other_commands(void);

// Unpacks the BPF instructions that follow a request's name. The filter must hold BPF_MAXINSNS.
void read_filter(struct message *request, struct sock_fprog *filter);
