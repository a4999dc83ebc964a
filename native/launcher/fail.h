#pragma once

// Prints a message for the user, with anything but plain text masked, and exits with 125.
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
