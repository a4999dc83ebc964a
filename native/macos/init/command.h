#pragma once

#include "init/command.h"

// Answers that a step has failed with errno.
void refuse(const char *step);
