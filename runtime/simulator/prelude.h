/* A simulator that reads a script from its standard input. It comes before the program, and so before the
   user's header, whose macros might change it. */
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* <stdlib.h> and <unistd.h> would take names, such as `random`, `mode_t` and `read`, that the host may have. */
#ifdef __cplusplus
#include <stdlib.h>
#else
void *realloc(void *, size_t);
void free(void *);
void exit(int);
double strtod(const char *, char **);
#endif
#if (defined __unix__ || defined __APPLE__) && !defined __cplusplus
int isatty(int);
#define ESTEREL_IS_TERMINAL isatty(0)
#else
#define ESTEREL_IS_TERMINAL 0
#endif
