// A test to wrap: workload PREPARE_MILLIONS MULTIPLY_MILLIONS [FILE READS]. Build it with frame pointers.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static volatile unsigned long state = 1;
static char block[4096] __attribute__((aligned(4096)));

// It stays in registers, so its time varies less than Multiply's.
__attribute__((noinline)) void Prepare(register long rounds) {
  register unsigned long own = state;
  while (rounds-- > 0) own = own * own + 12345;
  state = own;
}

__attribute__((noinline)) void Multiply(long rounds) {
  while (rounds-- > 0) state = state * state + 12345;
}

int main(int count, char** arguments) {
  Prepare(atol(arguments[1]) * 1000000);
  Multiply(atol(arguments[2]) * 1000000);
  if (count < 5) return 0;
  const int file = open(arguments[3], O_RDONLY | O_DIRECT);
  for (long reads = atol(arguments[4]); reads > 0; --reads) {
    if (pread(file, block, sizeof block, 0) != sizeof block) return 1;
  }
  return 0;
}
