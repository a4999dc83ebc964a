// A program that the mount helper runs, such as runsc, with the sandbox's view mounted on a folder.
// It has the sandbox's network namespace, and a PID namespace that ends with the mount helper.
#pragma once

#include "common/channel.h"

void launch(struct message *request); // launch FOLDER ARGUMENT... [three streams, cgroup files...]
void stop_launched(struct message *request); // end-launched
void end_launched(void);
