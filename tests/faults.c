/* The library that faults.py preloads. A macro chooses the fault. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

#if defined(NFS) || defined(NO_LOCKS)
static int refuse(int error) {
  errno = error;
  return -1;
}

int flock(int descriptor, int operation) {
#ifdef NO_LOCKS
  return refuse(ENOLCK);
#else
  /* NFS locks a file's bytes, for which the descriptor's mode must fit. A folder's lock stays on this machine. */
  struct stat file;
  int unfit = operation & LOCK_EX ? O_RDONLY : operation & LOCK_SH ? O_WRONLY : -1;
  if (fstat(descriptor, &file) == 0 && !S_ISDIR(file.st_mode) && (fcntl(descriptor, F_GETFL) & O_ACCMODE) == unfit)
    return refuse(EBADF);
  return REAL(flock)(descriptor, operation);
#endif
}

int fcntl64(int descriptor, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void *argument = va_arg(rest, void *);
  va_end(rest);
  if (command == F_SETLEASE) return refuse(EAGAIN); /* the server has not delegated the file */
#ifdef NO_LOCKS
  switch (command) {
    case F_GETLK: case F_SETLK: case F_SETLKW: case F_OFD_GETLK: case F_OFD_SETLK: case F_OFD_SETLKW:
      return refuse(ENOLCK);
  }
#endif
  return REAL(fcntl64)(descriptor, command, argument);
}
#endif

#ifdef CLOCK_LINK
/* The target of that symbolic link is the number of seconds. */
static long seconds_ahead(void) {
  char target[32] = "";
  int before = errno;
  long seconds = readlink(CLOCK_LINK, target, sizeof target - 1) > 0 ? atol(target) : 0;
  errno = before;
  return seconds;
}

int clock_gettime(clockid_t which, struct timespec *result) {
  static __typeof__(&clock_gettime) real;
  if (!real) real = REAL(clock_gettime);
  if (real(which, result) != 0) return -1;
  if (which == CLOCK_REALTIME || which == CLOCK_REALTIME_COARSE) result->tv_sec += seconds_ahead();
  return 0;
}

int gettimeofday(struct timeval *result, void *zone) {
  struct timespec now;
  if (clock_gettime(CLOCK_REALTIME, &now) != 0) return -1;
  TIMESPEC_TO_TIMEVAL(result, &now);
  return 0;
}
#endif
