/* Operations on a vector of several words, the lowest first. backends/c/aggregates.py makes a copy for each size that
   a program uses, in which a lone `@` is the prefix of private names. */

/* --- of_unsigned */
static @TYPE @NAME(unsigned long long @a) {
  @TYPE @v = {{@a}};
  return @v;
}

/* --- of_signed */
static @TYPE @NAME(long long @a) {
  @TYPE @v = {{(unsigned long long)@a}};
  for (int @i = 1; @i < @WORDS; @i++) @v.word[@i] = @a < 0 ? ~0ULL : 0;
  return @v;
}

/* --- cut */
static @TYPE @NAME(@TYPE @a, int @spare) {
  @a.word[@WORDS - 1] &= ~0ULL >> @spare;
  return @a;
}

/* --- equal */
static int @NAME(@TYPE @a, @TYPE @b) {
  for (int @i = 0; @i < @WORDS; @i++)
    if (@a.word[@i] != @b.word[@i]) return 0;
  return 1;
}

/* --- not */
static @TYPE @NAME(@TYPE @a) {
  for (int @i = 0; @i < @WORDS; @i++) @a.word[@i] = ~@a.word[@i];
  return @a;
}

/* --- and */
static @TYPE @NAME(@TYPE @a, @TYPE @b) {
  for (int @i = 0; @i < @WORDS; @i++) @a.word[@i] &= @b.word[@i];
  return @a;
}

/* --- or */
static @TYPE @NAME(@TYPE @a, @TYPE @b) {
  for (int @i = 0; @i < @WORDS; @i++) @a.word[@i] |= @b.word[@i];
  return @a;
}

/* --- xor */
static @TYPE @NAME(@TYPE @a, @TYPE @b) {
  for (int @i = 0; @i < @WORDS; @i++) @a.word[@i] ^= @b.word[@i];
  return @a;
}

/* --- left */
static @TYPE @NAME(@TYPE @a, unsigned long long @by) {
  @TYPE @v = {{0}};
  int @skip = @by < 64 * @WORDS ? (int)@by / 64 : @WORDS, @rest = (int)(@by % 64);
  for (int @i = @skip; @i < @WORDS; @i++) {
    @v.word[@i] = @a.word[@i - @skip] << @rest;
    if (@rest && @i > @skip) @v.word[@i] |= @a.word[@i - @skip - 1] >> (64 - @rest);
  }
  return @v;
}

/* --- right */
static @TYPE @NAME(@TYPE @a, unsigned long long @by) {
  @TYPE @v = {{0}};
  int @skip = @by < 64 * @WORDS ? (int)@by / 64 : @WORDS, @rest = (int)(@by % 64);
  for (int @i = @skip; @i < @WORDS; @i++) {
    @v.word[@i - @skip] = @a.word[@i] >> @rest;
    if (@rest && @i + 1 < @WORDS) @v.word[@i - @skip] |= @a.word[@i + 1] << (64 - @rest);
  }
  return @v;
}
