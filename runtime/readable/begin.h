#ifndef __cplusplus
#include <stdbool.h>
#endif
/* The code keeps what the source says, even a test whose outcome the types decide. */
#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wdiv-by-zero"
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wself-assign"
#elif __GNUC__ >= 6
#pragma GCC diagnostic ignored "-Wtautological-compare"
#endif
#endif
