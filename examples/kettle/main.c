/* The timer's interrupt gives the inputs, and the main loop reacts to them. */
#include "board.h"
#include "kettle_interface.h"

static unsigned char loads;

void on_tick(void) {
  const unsigned char closed = board_closed_contacts();
  Kettle_I_Tick();
  if (closed & BOIL_KEY) Kettle_I_BoilKey();
  if (closed & WARM_KEY) Kettle_I_WarmKey();
  if (closed & THERMOSTAT) Kettle_I_Hot();
}

void Kettle_O_Heater(void) { loads |= HEATER; }
void Kettle_O_Lamp(void) { loads |= LAMP; }
void Kettle_O_Beep(void) { loads |= BUZZER; }

int main(void) {
  board_start();
  for (;;) {
    loads = 0;
    Kettle();
    board_drive(loads);
    board_sleep();
  }
}
