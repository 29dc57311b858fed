// The recording job: notes in a shared file when it first and last ran, and for whom.
//
// Usage: recording-job FILE [-f FORKS] [-s] [-i] [-w STOP_MS] [-t TICK_MS]
//          [-n SPINNERS] [-m SLEEPERS] [-k PROCESSES] [-r PRIORITY] [-b BUSY_MS] [-l] [-o HOST]
// src/job.rs describes the options, and src/recording.rs reads the file.
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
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

// What makes the job hard to kill. All that keeps a processor busy ends after `busy_time`.
struct load {
  uint64_t spinners, sleepers, processes, priority, busy_time;
};

static struct run *run;
static uint64_t busy_until;
// No thread spins until all exist, or making them would take seconds.
static pthread_rwlock_t making_threads = PTHREAD_RWLOCK_INITIALIZER;
static volatile sig_atomic_t terminated, signalled;

static void on_signal(int number) {
  signalled = 1;
  if (number == SIGTERM) terminated = 1;
}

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

static int note_while_busy(void) {
  uint64_t time = now();
  lift(&run->last, time);
  return time < busy_until;
}

static void *sleep_for_ever(void *unused) {
  for (;;) pause();
  return unused;
}

static void *spin(void *unused) {
  pthread_rwlock_rdlock(&making_threads);
  while (note_while_busy()) {
  }
  return sleep_for_ever(unused);
}

// It keeps to the last of its processors, so that the machine stays usable.
static void *spin_in_real_time(void *priority) {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  for (int cpu = 0; CPU_COUNT(&set) > 1; cpu++) CPU_CLR(cpu, &set);
  sched_setaffinity(0, sizeof set, &set);
  struct sched_param wanted = {.sched_priority = (intptr_t)priority};
  if (sched_setscheduler(0, SCHED_FIFO, &wanted) != 0) perror("real-time priority");
  return spin(NULL);
}

static void start_threads(uint64_t count, void *(*work)(void *), uint64_t argument) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  for (pthread_t thread; count > 0; count--) {
    pthread_create(&thread, &small, work, (void *)(uintptr_t)argument);
  }
}

// Every process forks whenever there is room, into a new session, and exits within about 200 ms.
static void keep_forking(uint64_t most) {
  word *alive = mmap(NULL, sizeof *alive, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (alive == MAP_FAILED) fail("mmap");
  if (fork() != 0) return;
  signal(SIGCHLD, SIG_IGN);
  for (uint64_t exit_at = UINT64_MAX; note_while_busy() && now() < exit_at;) {
    pid_t child = ++*alive < most ? fork() : -1;
    if (child == 0) {
      setsid();
      exit_at = now() + (100 + getpid() % 100) * MS;
    } else if (child < 0) {
      --*alive;
      usleep(20000);
    }
  }
  --*alive;
  _exit(0);
}

static void start_load(struct load load) {
  busy_until = now() + load.busy_time;
  if (load.processes) keep_forking(load.processes);
  // The signals are for the first thread.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_rwlock_wrlock(&making_threads);
  start_threads(load.sleepers, sleep_for_ever, 0);
  start_threads(load.spinners, spin, 0);
  start_threads(load.priority > 0, spin_in_real_time, load.priority);
  pthread_rwlock_unlock(&making_threads);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int main(int argc, char **argv) {
  uint64_t forks = 0, stop_time = 0, tick = 2 * MS, only_host = 0;
  int own_session = 0, ignore_term = 0, load_waits = 0, load_due = 1;
  struct load load = {.busy_time = 3 * SECOND};
  for (int option; (option = getopt(argc, argv, "f:siw:t:n:m:k:r:b:lo:")) != -1;) {
    switch (option) {
    case 'f': forks = atoll(optarg); break;
    case 's': own_session = 1; break;
    case 'i': ignore_term = 1; break;
    case 'w': stop_time = atoll(optarg) * MS; break;
    case 't': tick = atoll(optarg) * MS; break;
    case 'n': load.spinners = atoll(optarg); break;
    case 'm': load.sleepers = atoll(optarg); break;
    case 'k': load.processes = atoll(optarg); break;
    case 'r': load.priority = atoll(optarg); break;
    case 'b': load.busy_time = atoll(optarg) * MS; break;
    case 'l': load_waits = 1; break;
    case 'o': only_host = atoll(optarg); break;
    default: return 64;
    }
  }
  if (optind + 1 != argc) return 64;
  struct sigaction action = {.sa_handler = on_signal};
  sigaction(SIGTERM, &action, NULL);
  if (load_waits) sigaction(SIGUSR1, &action, NULL);

  int file = open(argv[optind], O_RDWR);
  if (file < 0) fail(argv[optind]);
  off_t size = lseek(file, 0, SEEK_END);
  struct recording *recording = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (recording == MAP_FAILED) fail("mmap");
  run = &recording->runs[recording->count++];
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
      load_due = 0;
      break;
    }
  }

  if (only_host && only_host != run->host) load_due = 0;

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
    if (load_due && (signalled || !load_waits)) {
      load_due = 0;
      start_load(load);
    }
    struct timespec pause = {tick / SECOND, tick % SECOND};
    syscall(SYS_futex, &recording->bell, FUTEX_WAIT, 0, &pause, NULL, 0);
  }
}
