#include "steps.h"

#include "common/process.h"
#include "init/command.h"
#include "log.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MAX_DEPTH = 64, MAX_OWNERS = 1024, MAX_CALLERS = 64, MAX_COMMAND = 4096 };

// The process whose tree makes a step's changes.
static struct owner {
  struct process process;
  long step;  // zero between two stretches of an agent's own changes
  bool agent; // it has started commands that are steps of their own
} owners[MAX_OWNERS];
static size_t owners_made;

// A cache, because walking a caller's ancestors in /proc costs more than the rest of its call.
static struct caller {
  pid_t thread;
  time_t second; // a thread's number does not come round again that soon
  const struct owner *owner;
  long step;
} callers[MAX_CALLERS];

static long last_step;
static atomic_bool has_reapers;

void expect_reapers(void) { has_reapers = true; }

// Lists the caller's ancestors from init's child down, and returns how many.
static size_t list_ancestors(const struct call *call, struct process *ancestors) {
  size_t count = 0;
  struct process next;
  pid_t pid = caller_pid(call), first = getpid();
  for (; pid != first && pid > 0 && read_process(pid, &next); pid = next.parent) {
    count -= count == MAX_DEPTH;
    memmove(ancestors + 1, ancestors, count++ * sizeof *ancestors);
    ancestors[0] = next;
  }
  return count;
}

// A start of zero stands for any.
static struct owner *find_owner(pid_t pid, unsigned long long start) {
  for (size_t age = 1; age <= owners_made && age <= MAX_OWNERS; age++) {
    struct owner *owner = &owners[(owners_made - age) % MAX_OWNERS];
    if (owner->process.pid == pid && (start == 0 || owner->process.start == start)) {
      return owner;
    }
  }
  return NULL;
}

static struct owner *owner_for(const struct process *process) {
  struct owner *owner = find_owner(process->pid, process->start);
  if (owner == NULL) {
    owner = &owners[owners_made++ % MAX_OWNERS];
    *owner = (struct owner){*process, 0, false};
  }
  return owner;
}

// Agents and interactive shells give each command a process group. The wrappers that start an agent
// do not, nor does a script, whose commands are simply its children.
static size_t find_command(const struct process *ancestors, size_t count) {
  for (size_t i = 1; i < count; i++) {
    if (ancestors[i].group != ancestors[0].group) {
      return i;
    }
  }
  return count > 1;
}

// step NUMBER agent|command WORD...
static void announce_step(const struct owner *owner, pid_t shown) {
  char words[64 + MAX_COMMAND];
  size_t size = 1 + (size_t)sprintf(words, "step%c%ld%c%s", 0, owner->step, 0,
                                    owner->agent ? "agent" : "command");
  ssize_t length = read_proc_file(shown, "cmdline", words + size, MAX_COMMAND);
  size += length > 0 ? (size_t)length : 0;
  notify_recorder(words, size + (words[size - 1] != 0));
}

static void end_agent_step(struct owner *agent) {
  if (agent != NULL) {
    bool passed_for_a_command = !agent->agent && agent->step != 0;
    agent->agent = true;
    if (passed_for_a_command) {
      announce_step(agent, agent->process.pid);
    }
    agent->step = 0;
  }
}

static struct owner *look_for_owner(const struct call *call) {
  struct process ancestors[MAX_DEPTH] = {0};
  size_t count = list_ancestors(call, ancestors);
  pid_t first = command_pid();
  bool orphan = !has_reapers && first != 0 && ancestors[0].pid != first;
  size_t at = has_reapers || orphan ? 0 : find_command(ancestors, count);
  struct owner *owner =
      orphan && ancestors[0].group != first ? find_owner(ancestors[0].group, 0) : NULL;
  owner = owner != NULL ? owner : owner_for(&ancestors[at]);
  owner->agent |= !has_reapers && !orphan && at == 0;
  if (owner->step == 0) {
    for (size_t i = 0; i < at; i++) {
      end_agent_step(owner_for(&ancestors[i]));
    }
    end_agent_step(orphan ? find_owner(first, 0) : NULL);
    owner->step = ++last_step;
    announce_step(owner, ancestors[has_reapers && count > 1 ? 1 : at].pid);
  }
  return owner;
}

long step_of(const struct call *call) {
  struct caller *known = &callers[(size_t)call->thread % MAX_CALLERS];
  time_t now = time(NULL);
  if (known->thread != call->thread || known->second != now || known->owner->step != known->step) {
    const struct owner *owner = look_for_owner(call);
    *known = (struct caller){call->thread, now, owner, owner->step};
  }
  return known->step;
}
