// Preloaded into a member: fsync and fdatasync hang for as long as the file $TESTKIT_STALL exists.
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int when_allowed(long call, int file) {
  const char *flag = getenv("TESTKIT_STALL");
  while (flag && access(flag, F_OK) == 0) usleep(10000);
  return syscall(call, file);
}

int fsync(int file) { return when_allowed(SYS_fsync, file); }

int fdatasync(int file) { return when_allowed(SYS_fdatasync, file); }
