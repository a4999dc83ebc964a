#include "request.h"

#include "client/system.h"
#include "common/channel.h"
#include "fail.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static const char USAGE[] = "berm exec NAME [OPTIONS] [--] COMMAND...";

// The value of an option, after an equals sign or in the next word. NULL for another option.
static char *value_of(const char *option, char ***word) {
  size_t length = strlen(option);
  char *given = **word;
  if (strncmp(given, option, length) != 0 || (given[length] != 0 && given[length] != '=')) {
    return NULL;
  }
  char *value = given[length] == '=' ? given + length + 1 : *++*word;
  if (value == NULL || *value == 0 || strncmp(value, "--", 2) == 0) {
    fail("%s needs a value; see: berm exec --help", option);
  }
  return value;
}

struct request read_request(char **arguments) {
  // The variables take the place of words that have been read.
  struct request request = {.timeout = "", .variable = arguments};
  char **word = arguments, **variable = arguments, *value;
  for (; *word != NULL && (**word == '-' || request.name == NULL); word++) {
    if (strcmp(*word, "--") == 0) {
      word++;
      break;
    } else if (**word != '-') {
      request.name = *word;
    } else if (strcmp(*word, "--quiet") == 0) {
      request.quiet = true;
    } else if ((value = value_of("--timeout", &word)) != NULL) {
      request.timeout = value;
    } else if ((value = value_of("--env", &word)) != NULL) {
      *variable++ = value;
    } else {
      fail("exec has no option %s; it takes --env, --timeout and --quiet, and berm up the rest",
           *word);
    }
  }
  if (request.name == NULL || *word == NULL) {
    fail("something is missing; write: %s", USAGE);
  }
  *variable = NULL;
  request.command = word;
  return request;
}

void connect_to(const char *name) {
  const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
  bool moved = state != NULL && *state == '/';
  if (!moved && (home == NULL || *home != '/')) {
    fail("HOME is not set; set it to your home folder's full path");
  }
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s%s/berm/live/v1/%s", moved ? state : home,
           moved ? "" : "/.local/state", name);
  int channel = socket(AF_UNIX, SOCK_STREAM, 0);
  if (channel != CHANNEL_FD && (dup2(channel, CHANNEL_FD) < 0 || close(channel) < 0)) {
    fail("cannot make a socket: %s; close some files", strerror(errno));
  }
  bool plain = *name != 0 && *name != '.' && strchr(name, '/') == NULL;
  int folder = plain ? open(path, FOLDER_ONLY) : -1;
  if (folder < 0 || connect_within(CHANNEL_FD, folder, "socket") < 0) {
    fail(folder >= 0 && errno == ECONNREFUSED
             ? "the sandbox \"%s\" has died; start it again with: berm up %s"
             : "no sandbox named \"%s\" is up, or it has ended; start it with: berm up %s",
         name, name);
  }
  close(folder);
}

static void put(FILE *text, const char *word) { fwrite(word, strlen(word) + 1, 1, text); }

static void put_variable(FILE *text, const char *given) {
  const char *value = strchr(given, '=') == NULL ? getenv(given) : NULL;
  if (value != NULL) {
    fprintf(text, "%s=%s%c", given, value, 0);
  } else if (strchr(given, '=') != NULL) {
    put(text, given);
  }
}

// start FOLDER FOREGROUND TIMEOUT NAME=VALUE... "" ARGUMENT... [stdin, stdout, stderr]
void send_start(const struct request *request, const int *streams, bool terminal, bool foreground) {
  char *bytes, *folder = getcwd(NULL, 0);
  size_t size;
  FILE *text = open_memstream(&bytes, &size);
  if (folder == NULL || text == NULL) {
    fail("the current folder is gone or closed to you; change to another");
  }
  put(text, "start");
  put(text, folder);
  put(text, foreground ? "1" : "0");
  put(text, request->timeout);
  if (terminal) {
    put_variable(text, "TERM");
  }
  for (char **variable = request->variable; *variable != NULL; variable++) {
    put_variable(text, *variable);
  }
  put(text, "");
  for (char **word = request->command; *word != NULL; word++) {
    put(text, *word);
  }
  // If this fails, the sandbox has refused or ended, and what it said last tells which.
  if (fclose(text) == 0) {
    send_words(bytes, size, streams, 3, 0);
  }
}
