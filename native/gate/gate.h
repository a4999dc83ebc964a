// The write gate. Landlock denies a command every change in the project, and its seccomp filter
// sends each attempt to threads of init. They copy the call's arguments, ask the supervisor
// about protected names, and make the call themselves.
//
// As part of process 1, the gate cannot be stopped or killed from inside, is an ancestor of every
// caller, as Yama requires, and is in a Landlock domain above theirs. Without a PID namespace a
// signal does reach it, and ends the run.
#pragma once

#include "common/channel.h"

// gate RIGHTS own|forwarded [the supervisor's socket]
// Comes after "confine". Commands will lack these Landlock rights, but in the table's free roots.
// With "forwarded", the supervisor has the seccomp listener and passes calls on.
void start_gate(struct message *request);

// Kills the commands, then sends the files that are still staged to the supervisor. Init calls it
// last.
void stop_gate(void);

// For a command's process, before it executes. Without a gate, the first does nothing.
bool apply_gate_ruleset(void);
bool has_gate(void);
bool gate_listens(void);
bool send_to_gate(int listener);

// For a child that is about to call close_range: moves the two descriptors that the functions above
// need to `first` and up, and returns the lowest number that it may close.
int renumber_gate_fds(int first);

// A gate thread calls this before anything slow, so that a new thread receives the next calls.
void start_successor(void);
