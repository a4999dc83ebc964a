// The client of "berm run", of "berm attach" and of each round of "berm learn". The other end is
// ForegroundClient.java. The messages of job.h pass between "attached" and "detached".
//
//   from the supervisor   attach CLIPBOARD [with a terminal: master, inner, stdin, stdout, stderr]
//                         ended
//                         discard   (the output that the terminal has not taken)
//   to the supervisor     attached FOREGROUND
//                         detached INTERRUPT_TYPED refused|""   (the use of the clipboard)
#pragma once

#include <sys/types.h>

// In the launcher, which is the shell's job and the supervisor's parent. Returns when that ends.
void serve_child(pid_t supervisor);

// "berm-init client", for a JVM that no launcher started. That JVM is the shell's job, so it sends
// "caught SIGNAL", and is sent "raise SIGNAL group|self", which it confirms with a byte on stdin.
int serve_parent(void);
