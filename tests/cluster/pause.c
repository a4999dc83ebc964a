// Holds a pod's namespaces, in place of the image that a registry would give.
#include <signal.h>
#include <unistd.h>

int main(void) {
  signal(SIGCHLD, SIG_IGN); // it inherits the orphans of a pod that shares its processes
  for (;;) {
    pause();
  }
}
