/* One interface to any compiled program. Its functions are generated after the program. */

/* A machine is this many bytes, zeroed at first. */
static inline size_t esterel_machine_size(void);
static inline void esterel_restart(void *machine);

/* Signal i has bit i % 32 of word i / 32, and slot i. Gives 1 while the program lives, then 0, and -n for
   run-time error n. Pointers in `outputs` hold until the next reaction. */
static int esterel_step(void *machine, const uint32_t *present, const esterel_slot *inputs, uint32_t *emitted,
                        esterel_slot *outputs);

/* What the last reaction did to a task. `values` receives its references, then its other arguments. */
static int esterel_task(void *machine, int task, esterel_slot *values);
static void esterel_set_results(void *machine, int task, const esterel_slot *results);

/* Calls the user's C. The arguments start at slot 1; slot 0 is for the result, or points to room for it. */
static void esterel_host(int operation, esterel_slot *slots);

static inline void esterel_copy_slot_text(char *to, const char *from, size_t room) {
  for (; room > 1 && *from; room--) *to++ = *from++;
  *to = 0;
}
