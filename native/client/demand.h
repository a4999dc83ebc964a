// What the command wants of the keyboard. Input that was read from the user's terminal cannot be
// put back, since current kernels refuse TIOCSTI. So it stays there, for the shell, until the
// command wants it.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Call it once the sandbox's terminal has its first modes. Neither descriptor is taken.
void begin_demand(int keyboard, int master, int inner);

// False once the command has changed its terminal's modes or started a job of its own, and wherever
// that cannot be seen: on macOS, and in a guest.
bool lines_suffice(void);

// While this is on, a command that discards what was typed ahead, as a prompt for a password does,
// discards it in the user's terminal.
void follow_flushes(bool on);

// A program that tests for input with no timeout cannot be seen to wait. So an empty line, which is
// of no use to the shell, demands all that was typed.
enum demand { NO_LINE, ONE_LINE, ALL_LINES };
enum demand current_demand(void);

// For a command in the background of its terminal: makes the terminal readable with an end of file,
// so that a program which tests for input goes on to read, and is stopped by SIGTTIN before it gets
// any.
void offer_input(void);
void withdraw_offer(void);

// These lines were echoed as they were typed. The sandbox's terminal will echo them again.
void note_passed_lines(const unsigned char *lines, size_t size);

// Reads from the master, without that echo. The buffer must hold more than 8 KiB.
ssize_t read_without_echo(char *text, size_t size);
