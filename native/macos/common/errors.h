// Java knows errors by Linux's numbers. Those up to 34 are the same on macOS, but for 11.
#pragma once

// One that Linux does not share gets a number that Linux does not use.
int linux_error(int own);
int own_error(int linuxs);
