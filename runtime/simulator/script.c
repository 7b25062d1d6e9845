/* Reads a script, echoes it, and splits it into the tokens of one command at a time. */

/* A mark such as `;` is its own kind. */
enum { ESTEREL_NAME = 'a', ESTEREL_LITERAL = '0', ESTEREL_STRAY = '?' };

typedef struct {
  char kind;
  char *text; /* without the quotes of a string */
} esterel_token;

static struct {
  FILE *file;
  const char *name;
  int is_terminal;
  int after_return; /* the last character was a carriage return */
  unsigned long number;
  esterel_text line;
  size_t column;
  esterel_token *tokens;
  size_t count, room;
} esterel_script;

static void esterel_prompt(void) { printf("%s> ", esterel_script.count ? "" : esterel_describe()->name); }

static int esterel_read_line(void) {
  esterel_text *line = &esterel_script.line;
  int code;
  if (esterel_script.is_terminal) esterel_prompt();
  fflush(stdout);
  line->length = esterel_script.column = 0;
  esterel_add(line, "");
  code = getc(esterel_script.file);
  if (code == '\n' && esterel_script.after_return) code = getc(esterel_script.file);
  for (; code != EOF && code != '\n' && code != '\r'; code = getc(esterel_script.file)) {
    char byte = (char)code;
    esterel_add_bytes(line, &byte, 1);
  }
  esterel_script.after_return = code == '\r';
  if (!esterel_script.number++ && !strncmp(line->bytes, "\357\273\277", 3)) esterel_script.column = 3;
  if (code == EOF && line->length == esterel_script.column) return 0;
  if (!esterel_script.is_terminal) {
    esterel_prompt();
    fwrite(line->bytes + esterel_script.column, 1, line->length - esterel_script.column, stdout);
    putchar('\n');
  }
  return 1;
}

#define ESTEREL_WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" ESTEREL_DIGITS

/* The length of the string that starts here, with its quotes, or 0 if it does not end on its line. */
static size_t esterel_string_length(const char *at, size_t left) {
  size_t length;
  for (length = 1; length < left; length++)
    if (at[length] == '"' && at[++length] != '"') return length;
  return 0;
}

enum { ESTEREL_MAX_BRACES = 8 };

/* The length of the structure or array that starts here, or 0. After a `*`, a brace opens a repetition. */
static size_t esterel_members_length(const char *at) {
  size_t column = esterel_script.column, length = 0, depth = 0;
  if (*at != '{' || (column && at[-1] == '*') || (column > 1 && at[-1] == ' ' && at[-2] == '*')) return 0;
  do {
    if (at[length] == '{' ? ++depth > ESTEREL_MAX_BRACES : at[length] != '}' || at[length - 1] == '{') return 0;
    depth -= at[length++] == '}';
    if (depth) length += strspn(at + length, ESTEREL_WORD "-+.,: \t");
  } while (depth);
  return length;
}

/* Gives the kind of the token that starts here. */
static char esterel_scan(const char *at, size_t left, size_t *length) {
  const char *digits = at + (*at == '-');
  if (*at == '"' && (*length = esterel_string_length(at, left)))
    return memchr(at, 0, *length) ? ESTEREL_STRAY : ESTEREL_LITERAL;
  if ((*length = esterel_members_length(at))) return ESTEREL_LITERAL;
  if ((*length = esterel_based_length(digits)) || (*length = esterel_decimal_length(digits))) {
    *length += (size_t)(digits - at);
    return strspn(at + *length, ESTEREL_WORD ".") ? ESTEREL_STRAY : ESTEREL_LITERAL;
  }
  if ((*length = strspn(at, ESTEREL_WORD))) {
    size_t index;
    for (;; *length += index) { /* as in `P[0].S` */
      const char *rest = at + *length;
      if (*rest == '[' && (index = strspn(rest + 1, ESTEREL_DIGITS)) && rest[1 + index] == ']')
        index += 2;
      else if (*rest == '.' && !strspn(rest + 1, "_" ESTEREL_DIGITS) && (index = strspn(rest + 1, ESTEREL_WORD)))
        index++;
      else
        return ESTEREL_NAME;
    }
  }
  *length = 1;
  return *at && strchr(";,()=!.*{}", *at) ? *at : (char)ESTEREL_STRAY;
}

static void esterel_add_token(char kind, const char *at, size_t length) {
  size_t is_string = *at == '"' && kind == ESTEREL_LITERAL, from;
  char *text = (char *)esterel_borrow(length + 1);
  if (esterel_script.count == esterel_script.room) {
    esterel_script.room = 2 * esterel_script.room + 16;
    esterel_script.tokens =
        (esterel_token *)esterel_resize(esterel_script.tokens, esterel_script.room * sizeof(esterel_token));
  }
  esterel_script.tokens[esterel_script.count].kind = kind;
  esterel_script.tokens[esterel_script.count++].text = text;
  for (from = is_string; from < length - is_string; from += 1 + (at[from] == '"')) *text++ = at[from];
}

/* Reads a command or a whole repetition. Gives 0 at the end of the script, where `count` tells of an unfinished command. */
static int esterel_read_command(void) {
  size_t depth = 0;
  esterel_script.count = 0;
  esterel_release(0);
  for (;;) {
    size_t left = esterel_script.line.length - esterel_script.column, length = 1;
    const char *at = left ? esterel_script.line.bytes + esterel_script.column : "";
    char kind = 0;
    if (!left || *at == '%') {
      if (!esterel_read_line()) return 0;
      continue;
    }
    if (*at == '.' && !esterel_script.count && !strspn(at + 1, ESTEREL_WORD ".")) return 0; /* but not `.5` */
    if (!*at || !strchr(ESTEREL_BLANKS, *at)) {
      kind = esterel_scan(at, left, &length);
      esterel_add_token(kind, at, length);
    }
    esterel_script.column += length;
    if (kind == '{') depth++;
    if (depth ? kind == '}' && !--depth : kind == ';') return 1;
  }
}

/* One input as it is written. The tokens of its results are separated by those of commas. */
typedef struct {
  char *name, *value;
  const esterel_token *results;
  int result_count;
} esterel_item;

static int esterel_is_value(const esterel_token *token) {
  return token->kind == ESTEREL_NAME || token->kind == ESTEREL_LITERAL;
}

/* Gives the token after the item, or null for a syntax error. Nothing is read past the closing `;`. */
static const esterel_token *esterel_parse_item(const esterel_token *token, esterel_item *item) {
  if (token->kind != ESTEREL_NAME) return NULL;
  item->name = token++->text;
  if (token->kind == '=' || token->kind == '(') {
    if (!esterel_is_value(token + 1) || (token->kind == '(' && token[2].kind != ')')) return NULL;
    item->value = token[1].text;
    token += token->kind == '(' ? 3 : 2;
  }
  if (token->kind != ESTEREL_NAME || strcmp(token->text, "return")) return token;
  if ((++token)->kind != '(') return NULL;
  item->results = token + 1;
  do {
    if (!esterel_is_value(++token)) return NULL;
    item->result_count++;
  } while ((++token)->kind == ',');
  return token->kind == ')' ? token + 1 : NULL;
}

/* The inputs of the command, closed by one with no name; null for a syntax error. */
static const esterel_item *esterel_parse_items(const esterel_token *token, size_t tokens) {
  esterel_item *items = (esterel_item *)esterel_borrow(tokens * sizeof(esterel_item));
  size_t count = 0;
  int with_commas = 0;
  while (token->kind != ';') {
    if (count == 1) with_commas = token->kind == ',';
    if (with_commas && token++->kind != ',') return NULL;
    if (!(token = esterel_parse_item(token, &items[count++]))) return NULL;
  }
  return items;
}
