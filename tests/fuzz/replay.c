// Gives one file to the fuzz target, with no fuzzer.
#include <stdint.h>
#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int count, char **words) {
  static uint8_t data[1 << 16];
  FILE *file = count == 2 ? fopen(words[1], "rb") : NULL;
  return file == NULL ? 2 : LLVMFuzzerTestOneInput(data, fread(data, 1, sizeof data, file));
}
