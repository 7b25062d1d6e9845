/* A row holds one bit for each instance, in `blocks` blocks of 512 bits. An instant has one row for each port. */

/* Gives the first instant that breaks a relation in some instance, or -1. */
long esterel_sliced_check(const void *inputs, long instants, long blocks);

/* `state` has a row for each register, all zero after reset. */
void esterel_sliced_run(void *state, const void *inputs, void *outputs, long instants, long blocks);
