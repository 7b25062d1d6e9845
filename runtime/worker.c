/* The process in which the user's C runs, so that its crash or its exit cannot take Python with it.

   This file is built twice: as that process, and as a library from which Python calls `esterel_ask`. The two take
   turns through shared memory. Waking a process costs tens of microseconds, so each side first spins for its turn,
   and only then sleeps on a socket. */

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What depends on the system. Nothing is ever written to the `lifeline`: it closes when Python ends, however that
   happens, and that ends even a host that hangs. */
#ifdef _WIN32
#include <windows.h>

#define yield_processor SwitchToThread

static long long nanoseconds(void) {
  LARGE_INTEGER now, frequency;
  QueryPerformanceCounter(&now);
  QueryPerformanceFrequency(&frequency);
  return (long long)(1e9 * (double)now.QuadPart / (double)frequency.QuadPart);
}

static void *map_file(intptr_t file, size_t size) {
  return MapViewOfFile(CreateFileMappingA((HANDLE)file, NULL, PAGE_READWRITE, 0, 0, NULL), FILE_MAP_WRITE, 0, 0, size);
}

static void *load_entry(const char *path, const char **complaint) {
  static wchar_t wide[32768];
  static char message[512];
  HMODULE library;
  MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, sizeof wide / sizeof *wide);
  if ((library = LoadLibraryW(wide))) return (void *)GetProcAddress(library, "esterel_perform");
  FormatMessageA(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, GetLastError(), 0, message,
                 sizeof message, NULL);
  *complaint = message;
  return NULL;
}

/* Winsock does not know a socket that was inherited, but it is a file too. */
static int pass_byte(intptr_t socket, int is_sent) {
  OVERLAPPED pending = {0};
  char byte = 0;
  DWORD count = 0;
  HANDLE file = (HANDLE)socket;
  pending.hEvent = CreateEventA(NULL, TRUE, FALSE, NULL);
  if ((is_sent ? WriteFile(file, &byte, 1, NULL, &pending) : ReadFile(file, &byte, 1, NULL, &pending)) ||
      GetLastError() == ERROR_IO_PENDING)
    GetOverlappedResult(file, &pending, &count, TRUE);
  CloseHandle(pending.hEvent);
  return count == 1;
}

static DWORD WINAPI watch(void *lifeline) {
  char byte;
  DWORD count;
  ReadFile(lifeline, &byte, 1, &count, NULL);
  return TerminateProcess(GetCurrentProcess(), 1);
}

static LONG WINAPI die(EXCEPTION_POINTERS *fault) { /* without a dialogue box or a debugger */
  return TerminateProcess(GetCurrentProcess(), fault->ExceptionRecord->ExceptionCode);
}

static void settle(intptr_t socket, intptr_t file, intptr_t lifeline) {
  SetHandleInformation((HANDLE)socket, HANDLE_FLAG_INHERIT, 0);
  SetHandleInformation((HANDLE)file, HANDLE_FLAG_INHERIT, 0);
  SetUnhandledExceptionFilter(die);
  SetConsoleCtrlHandler(NULL, TRUE); /* Python decides what Ctrl-C means */
  CreateThread(NULL, 0, watch, (void *)lifeline, 0, NULL);
}
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define yield_processor sched_yield

static long long nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void *map_file(intptr_t file, size_t size) {
  void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, (int)file, 0);
  return start == MAP_FAILED ? NULL : start;
}

static void *load_entry(const char *path, const char **complaint) {
  void *library = dlopen(path, RTLD_NOW), *entry = library ? dlsym(library, "esterel_perform") : NULL;
  if (!entry) *complaint = dlerror();
  return entry;
}

#ifndef MSG_NOSIGNAL
#define MSG_NOSIGNAL 0
#endif

static int pass_byte(intptr_t socket, int is_sent) {
  char byte = 0;
  ssize_t count;
  do count = is_sent ? send((int)socket, &byte, 1, MSG_NOSIGNAL) : recv((int)socket, &byte, 1, 0);
  while (count < 0 && errno == EINTR);
  return count == 1;
}

/* Unlike SIG_IGN, this does not pass on to the programs that the host starts. */
static void ignore(int number) { (void)number; }

static void settle(intptr_t socket, intptr_t file, intptr_t lifeline) {
  fcntl((int)socket, F_SETFD, FD_CLOEXEC);
  fcntl((int)file, F_SETFD, FD_CLOEXEC);
  fcntl((int)lifeline, F_SETFD, FD_CLOEXEC);
  signal(SIGINT, ignore); /* Python decides what Ctrl-C means */
  signal(SIGIO, _exit);
  fcntl((int)lifeline, F_SETOWN, getpid());
  fcntl((int)lifeline, F_SETFL, O_ASYNC);
}
#endif

enum { PYTHON, WORKER, OTHER_SLEEPS }; /* `turn` is a side, with the last as a flag */
enum { SPIN_NANOSECONDS = 100000 };    /* longer than a wake-up, or two sides that sleep would never stop */
enum { MAX_NAPS = 1023 };

/* It yields, since the two sides may share a processor. If other processes want that too, the turn is slow to come
   back, and sleeping is better: so each spin that fails doubles the number of waits that go straight to sleep. */
static int spin(esterel_channel *channel, int side) {
  int *naps = &channel->sides[side].naps, *backoff = &channel->sides[side].backoff;
  long long end;
  if (*naps > 0) return --*naps, 0;
  for (end = nanoseconds() + SPIN_NANOSECONDS; nanoseconds() < end; yield_processor())
    if ((__atomic_load_n(&channel->turn, __ATOMIC_ACQUIRE) & WORKER) == side) return *backoff /= 2, 1;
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

static void give_turn(esterel_channel *channel, int side, intptr_t socket) {
  if (__atomic_exchange_n(&channel->turn, side, __ATOMIC_SEQ_CST) & OTHER_SLEEPS) pass_byte(socket, 1);
}

/* Hands a command to the worker. Gives 1 if it is done; otherwise a byte will come through the socket when it is. */
#ifdef __cplusplus
extern "C"
#endif
__attribute__((visibility("default"))) int esterel_ask(esterel_channel *channel, long long socket, int command,
                                                       long long number) {
  channel->command = command;
  channel->number = number;
  give_turn(channel, WORKER, (intptr_t)socket);
  return take_turn(channel, PYTHON);
}

static intptr_t shared_file;

static void *map(size_t size) {
  void *start = map_file(shared_file, size);
  if (!start) abort();
  return start;
}

/* Earlier mappings and libraries stay, since values may point into them. */
static long long obey(esterel_channel *channel) {
  static long long (*perform)(esterel_context *, int, long long);
  const char *complaint = NULL;
  switch (channel->command) {
  case ESTEREL_MAP:
    return (long long)(uintptr_t)map((size_t)channel->number);
  case ESTEREL_LOAD:
    *(channel->number ? &channel->context.player : &perform) =
        (long long (*)(esterel_context *, int, long long))load_entry(channel->source, &complaint);
    return (long long)(uintptr_t)complaint;
  case ESTEREL_MEASURE:
    return (long long)strlen(channel->source);
  case ESTEREL_COPY:
    memcpy(channel->target, channel->source, (size_t)channel->number);
    return 0;
  default:
    return perform(&channel->context, channel->command, channel->number);
  }
}

/* The arguments are the numbers of the socket, the shared file and the lifeline. */
int main(int count, char **arguments) {
  intptr_t socket = atol(arguments[1]);
  esterel_channel *channel;
  shared_file = atol(arguments[2]);
  settle(socket, shared_file, atol(arguments[count - 1]));
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ); /* the lines that the host prints before a crash tell most about it */
  channel = (esterel_channel *)map(sizeof *channel);
  for (;;) {
    if (!take_turn(channel, WORKER) && !pass_byte(socket, 0)) return 0;
    channel->result = obey(channel);
    fflush(NULL); /* what the host prints keeps its place among what Python prints */
    give_turn(channel, PYTHON, socket);
  }
}
