// The write gate. Landlock denies a command every change in the project, and its seccomp filter
// hands each attempt to threads of the first process. They copy the call's arguments, have the
// supervisor judge the names that matter, and make the call themselves.
//
// As part of process 1 the gate cannot be stopped or killed from inside, is an ancestor of every
// caller, which Yama asks for, and lies in a Landlock domain above theirs. With no PID namespace a
// signal does reach it, and ends the run.
#pragma once

#include "common/channel.h"

// gate RIGHTS own|forwarded [the judge's socket]
// Comes after "confine". Commands will lack these Landlock rights, but in the table's free roots.
// With "forwarded", the supervisor has the seccomp listener and passes calls on.
void start_gate(struct message *request);

// Kills the commands, and has what is still staged judged. For the first process, as it ends.
void stop_gate(void);

// For a command's process, before it executes. Without a gate, the first does nothing.
bool apply_gate_ruleset(void);
bool has_gate(void);
bool gate_listens(void);
bool send_to_gate(int listener);

// For a child that closes its descriptors: moves those that the functions above need to this number
// and the next, and returns the first that it may close.
int renumber_gate_fds(int first);

// For a thread of the gate, before anything slow: another thread takes the next calls.
void start_successor(void);
