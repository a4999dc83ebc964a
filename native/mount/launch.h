// A program that the mount helper runs beside the sandbox, such as gVisor, with the sandbox's view
// in a folder. It has the sandbox's network, and a PID namespace that ends with the mount helper.
#pragma once

#include "common/channel.h"

void launch(struct message *request); // launch FOLDER ARGUMENT... [three streams, cgroup files...]
void stop_launched(struct message *request); // end-launched
void end_launched(void);
