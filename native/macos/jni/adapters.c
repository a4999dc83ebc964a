#include "adapters.h"

#include <string.h>

void *find_adapter(const char *name) {
  const struct adapter *tables[] = {FILE_CALLS, SOCKET_CALLS, DESCRIPTOR_CALLS, PROCESS_CALLS, 0};
  for (const struct adapter **table = tables; *table != NULL; table++) {
    for (const struct adapter *one = *table; one->name != NULL; one++) {
      if (strcmp(one->name, name) == 0) {
        return (void *)one->function;
      }
    }
  }
  return NULL;
}
