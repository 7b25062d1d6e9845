/* Hosts call pStart with any function, and pRet with or without a value. Before C23, `()` allowed both. */
#if __STDC_VERSION__ >= 202311L || __STDC_VERSION__ > 201710L && (__GNUC__ >= 13 || __clang_major__ >= 16)
#define ESTEREL_C23
#endif
#ifndef __EXEC_STATUS_H_LOADED
#define __EXEC_STATUS_H_LOADED
typedef struct {
  unsigned start : 1, kill : 1, active : 1, suspended : 1, prev_active : 1, prev_suspended : 1;
  unsigned exec_index;
  unsigned task_exec_index;
#if defined __cplusplus
  void (*pStart)(void (*)(void));
  void (*pRet)(void);
#elif defined ESTEREL_C23
  void (*pStart)(...);
  void (*pRet)(...);
#else
  void (*pStart)();
  void (*pRet)();
#endif
} __ExecStatus;
#endif
