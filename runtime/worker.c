/* The process in which the user's C runs, so that its crash or its exit cannot take Python with it.

   This file is built twice: as that process, and as a library from which Python calls `esterel_ask`. The two take
   turns through shared memory. Waking a process costs tens of microseconds, so each side first spins for its turn,
   and only then sleeps on a socket. */

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#ifndef MSG_NOSIGNAL
#define MSG_NOSIGNAL 0
#endif

enum { PYTHON, WORKER, OTHER_SLEEPS }; /* `turn` is a side, with the last as a flag */
enum { SPIN_NANOSECONDS = 100000 };    /* longer than a wake-up, or two sides that sleep would never stop */
enum { MAX_NAPS = 255 };

static long long nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Spinning only delays the other side when there is no processor for it. So each spin that fails doubles the number
   of waits that go straight to sleep. */
static int spin(esterel_channel *channel, int side) {
  int *naps = &channel->sides[side].naps, *backoff = &channel->sides[side].backoff;
  long long end;
  if (*naps > 0) return --*naps, 0;
  for (end = nanoseconds() + SPIN_NANOSECONDS; nanoseconds() < end;)
    if ((__atomic_load_n(&channel->turn, __ATOMIC_ACQUIRE) & WORKER) == side) return *backoff = 0, 1;
  *naps = *backoff;
  if (*backoff < MAX_NAPS) *backoff = 2 * *backoff + 1;
  return 0;
}

/* Gives 1 if the turn has come back. Otherwise the other side knows that this one sleeps. */
static int take_turn(esterel_channel *channel, int side) {
  int other = !side;
  return spin(channel, side) || !__atomic_compare_exchange_n(&channel->turn, &other, other | OTHER_SLEEPS, 0,
                                                             __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

static void give_turn(esterel_channel *channel, int side, int socket) {
  if (__atomic_exchange_n(&channel->turn, side, __ATOMIC_SEQ_CST) & OTHER_SLEEPS) send(socket, "", 1, MSG_NOSIGNAL);
}

/* Hands a command to the worker. Gives 1 if it is done; otherwise a byte will come through the socket when it is. */
#ifdef __cplusplus
extern "C"
#endif
__attribute__((visibility("default"))) int esterel_ask(esterel_channel *channel, long long socket, int command,
                                                       long long number) {
  channel->command = command;
  channel->number = number;
  give_turn(channel, WORKER, (int)socket);
  return take_turn(channel, PYTHON);
}

static int memory;

static char *map(size_t size) {
  void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
  if (start == MAP_FAILED) abort();
  return (char *)start;
}

/* Earlier mappings and libraries stay, since values may point into them. */
static long long obey(esterel_channel *channel) {
  static long long (*perform)(esterel_context *, int, long long);
  void *library;
  switch (channel->command) {
  case ESTEREL_MAP:
    return (long long)(uintptr_t)map((size_t)channel->number);
  case ESTEREL_LOAD:
    if (!(library = dlopen(channel->source, RTLD_NOW))) return (long long)(uintptr_t)dlerror();
    *(void **)&perform = dlsym(library, "esterel_perform");
    return 0;
  case ESTEREL_MEASURE:
    return (long long)strlen(channel->source);
  case ESTEREL_COPY:
    memcpy(channel->target, channel->source, (size_t)channel->number);
    return 0;
  default:
    return perform(&channel->context, channel->command, channel->number);
  }
}

/* Unlike SIG_IGN, this does not pass on to the programs that the host starts. */
static void ignore(int number) { (void)number; }

/* Nothing is ever written to the lifeline. It closes when Python ends, however that happens, and the signal that
   tells of it ends even a host that hangs. */
static void follow_python(int lifeline) {
  signal(SIGIO, _exit);
  fcntl(lifeline, F_SETOWN, getpid());
  fcntl(lifeline, F_SETFL, O_ASYNC);
}

int main(int count, char **arguments) {
  int socket = atoi(arguments[1]), lifeline = atoi(arguments[3]), index;
  esterel_channel *channel;
  memory = atoi(arguments[2]);
  for (index = 1; index < count; index++) fcntl(atoi(arguments[index]), F_SETFD, FD_CLOEXEC);
  signal(SIGINT, ignore); /* Python decides what Ctrl-C means */
  follow_python(lifeline);
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ); /* the lines that the host prints before a crash tell most about it */
  channel = (esterel_channel *)map(sizeof *channel);
  for (;;) {
    if (!take_turn(channel, WORKER)) {
      char byte;
      ssize_t received;
      do received = recv(socket, &byte, 1, 0);
      while (received < 0 && errno == EINTR);
      if (received < 1) return 0;
    }
    channel->result = obey(channel);
    fflush(NULL); /* what the host prints keeps its place among what Python prints */
    give_turn(channel, PYTHON, socket);
  }
}
