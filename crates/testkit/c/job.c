// The recording job: notes in a shared file when it first and last ran, and for whom.
//
// Usage: recording-job FILE [-f FORKS] [-s] [-i] [-w STOP_MS] [-t TICK_MS]
// src/job.rs describes the options, and src/recording.rs reads the file.
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000ull
#define SECOND (1000 * MS)

typedef _Atomic uint64_t word;

struct run {
  word host, term, first, last, asked_to_stop, refused, unused[2];
};

struct recording {
  word count, highest_term, bell, unused[5];
  struct run runs[];
};

static volatile sig_atomic_t terminated;

static void on_term(int number) { terminated = number; }

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * SECOND + time.tv_nsec;
}

static uint64_t variable(const char *name) {
  const char *value = getenv(name);
  return value ? strtoull(value, NULL, 10) : 0;
}

// Raises a word to at least `value`, and returns whether it was no higher before.
static int lift(word *place, uint64_t value) {
  uint64_t seen = *place;
  while (seen < value && !atomic_compare_exchange_weak(place, &seen, value)) {
  }
  return seen <= value;
}

static void fail(const char *what) {
  perror(what);
  exit(70);
}

int main(int argc, char **argv) {
  uint64_t forks = 0, stop_time = 0, tick = 2 * MS;
  int own_session = 0, ignore_term = 0;
  for (int option; (option = getopt(argc, argv, "f:siw:t:")) != -1;) {
    switch (option) {
    case 'f': forks = atoll(optarg); break;
    case 's': own_session = 1; break;
    case 'i': ignore_term = 1; break;
    case 'w': stop_time = atoll(optarg) * MS; break;
    case 't': tick = atoll(optarg) * MS; break;
    default: return 64;
    }
  }
  if (optind + 1 != argc) return 64;
  sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_term}, NULL);

  int file = open(argv[optind], O_RDWR);
  if (file < 0) fail(argv[optind]);
  off_t size = lseek(file, 0, SEEK_END);
  struct recording *recording = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (recording == MAP_FAILED) fail("mmap");
  struct run *run = &recording->runs[recording->count++];
  if ((char *)(run + 1) > (char *)recording + size) fail("the recording is full");
  run->host = variable("HUSTINGS_ID");
  run->term = variable("HUSTINGS_TERM");
  run->first = now();

  // Any other job that still lives wakes and notes the time, so that an overlap shorter than a
  // tick is seen too.
  syscall(SYS_futex, &recording->bell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);

  for (uint64_t made = 0; made < forks; made++) {
    if (fork() == 0) {
      if (own_session) setsid();
      tick *= forks;
      break;
    }
  }

  for (uint64_t end = UINT64_MAX;;) {
    uint64_t time = now();
    lift(&run->last, time);
    // A store that checks terms takes no write from a term below the highest that it has seen.
    if (!lift(&recording->highest_term, run->term)) run->refused++;
    if (terminated) {
      terminated = 0;
      if (!run->asked_to_stop) run->asked_to_stop = time;
      if (!ignore_term && time + stop_time < end) end = time + stop_time;
    }
    if (time >= end) return 0;
    struct timespec pause = {tick / SECOND, tick % SECOND};
    syscall(SYS_futex, &recording->bell, FUTEX_WAIT, 0, &pause, NULL, 0);
  }
}
