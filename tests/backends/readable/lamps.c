/* ==== Module Blink ==== */
/* Run at test.strl:19. */
/* Run at test.strl:21. */

typedef enum {
  Blink_at_start, /* test.strl:4 */
  Blink_at_await_Enable, /* test.strl:5 */
  Blink_at_pause, /* test.strl:8 */
  Blink_at_await_Clock /* test.strl:9 */
} Blink_thread;

typedef struct {
  Blink_thread thread;
  unsigned char count_Clock;
  unsigned char count_Clock_2;
} Blink_state;

/* Any instant of an instance that starts with the program. */
static inline void Blink_react(Blink_state *self, bool Enable, bool Clock, bool *Lamp) {
  bool reached_test_Enable = false;

  switch (self->thread) {
    case Blink_at_start: {
      reached_test_Enable = true;
      break;
    }
    case Blink_at_await_Enable: {
      /* test.strl:5: await immediate Enable; */
      if (Enable) {
        /* test.strl:8: abort sustain Lamp when 2 Clock; */
        self->count_Clock = 1u;
        *Lamp = true;
        self->thread = Blink_at_pause;
      }
      break;
    }
    case Blink_at_pause:
    case Blink_at_await_Clock:
    default: {
      /* test.strl:11: when [not Enable] */
      if (Enable) {
        if (self->thread == Blink_at_pause) {
          /* test.strl:8: abort sustain Lamp when 2 Clock; */
          if (Clock) {
            if (self->count_Clock == 0u) {
              /* test.strl:9: await 2 Clock */
              self->count_Clock_2 = 1u;
              self->thread = Blink_at_await_Clock;
            } else {
              self->count_Clock--;
              *Lamp = true;
            }
          } else {
            *Lamp = true;
          }
        } else {
          /* test.strl:9: await 2 Clock */
          if (Clock) {
            if (self->count_Clock_2 == 0u) {
              /* test.strl:8: abort sustain Lamp when 2 Clock; */
              self->count_Clock = 1u;
              *Lamp = true;
              self->thread = Blink_at_pause;
            } else {
              self->count_Clock_2--;
            }
          }
        }
      } else {
        reached_test_Enable = true;
      }
      break;
    }
  }
  if (reached_test_Enable) {
    /* test.strl:5: await immediate Enable; */
    if (Enable) {
      /* test.strl:8: abort sustain Lamp when 2 Clock; */
      self->count_Clock = 1u;
      *Lamp = true;
      self->thread = Blink_at_pause;
    } else {
      self->thread = Blink_at_await_Enable;
    }
  }
}

/* ==== Module Lamps ==== */

typedef enum {
  Lamps_at_start, /* test.strl:23 */
  Lamps_at_pause /* test.strl:23 */
} Lamps_thread_2;

typedef enum {
  Lamps_at_start_2, /* test.strl:29 */
  Lamps_at_await_Step /* test.strl:29 */
} Lamps_thread_3;

typedef struct {
  Lamps_thread_2 thread_2;
  Lamps_thread_3 thread_3;
  integer Step_value;
  integer Total_value;
  integer total;
  bool started;
  bool RightLamp; /* within an instant */
  bool LeftLamp; /* within an instant */
  bool Total; /* within an instant */
  Blink_state Blink;
  Blink_state Blink_2;
} Lamps_state;

/* One instant. Is the program still alive after it? */
static inline bool Lamps_react(Lamps_state *self, const esterel_inputs *inputs) {
  bool L = false;
  bool R = false;
  self->RightLamp = false;
  self->LeftLamp = false;
  self->Total = false;

  if (!self->started) {
    self->started = true;
    /* test.strl:28: var total := 1 : integer in */
    self->total = 1;
  }
  /* test.strl:16: input Left, Right, Hazard, Clock, Step : integer; */
  if (inputs->present.Step) {
    self->Step_value = inputs->Step_value;
  }
  /* A branch of the parallel. */
  /* test.strl:24: present [Left or Hazard] then emit L end; */
  if (inputs->present.Left || inputs->present.Hazard) {
    L = true;
  }
  /* test.strl:25: present [Right or Hazard] then emit R end */
  if (inputs->present.Right || inputs->present.Hazard) {
    R = true;
  }
  /* test.strl:23: loop */
  self->thread_2 = Lamps_at_pause;
  /* test.strl:21: run Blink [signal R / Enable, RightLamp / Lamp] */
  Blink_react(&self->Blink_2, R, inputs->present.Clock, &self->RightLamp);
  /* test.strl:19: run Blink [signal L / Enable, LeftLamp / Lamp] */
  Blink_react(&self->Blink, L, inputs->present.Clock, &self->LeftLamp);
  /* A branch of the parallel. */
  if (self->thread_3 == Lamps_at_start_2) {
    /* test.strl:29: every Step do */
    self->thread_3 = Lamps_at_await_Step;
  } else {
    /* test.strl:29: every Step do */
    if (inputs->present.Step) {
      /* test.strl:30: total := total + 100 / ?Step; */
      if (self->Step_value == 0) {
        esterel_fail(ESTEREL_DIVISION);
      }
      self->total = esterel_add(self->total, esterel_divide(100, self->Step_value));
      /* test.strl:31: emit Total(total) */
      self->Total = true;
      self->Total_value = self->total;
    }
  }
  /* test.strl:17: output LeftLamp, RightLamp, Total : integer; */
  if (self->LeftLamp) {
    Lamps_O_LeftLamp();
  }
  if (self->RightLamp) {
    Lamps_O_RightLamp();
  }
  if (self->Total) {
    Lamps_O_Total(self->Total_value);
  }
  return true;
}

