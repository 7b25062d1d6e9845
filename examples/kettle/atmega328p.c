/* An ATmega328P at 16 MHz, as on an Arduino Uno. The contacts pull PD2 to PD4 to ground, and the loads are on PB0 to
   PB2. Each change of the loads is also written to the serial port, with the tick in which it happened. */
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <stdlib.h>

#include "board.h"

enum { CLOCK_HZ_BY_256 = 62500, BAUD_115200 = 8 };

static volatile unsigned ticks;

ISR(TIMER1_COMPA_vect) {
  ticks++;
  on_tick();
}

void board_start(void) {
  PORTD = 7 << PD2;
  DDRB = 7 << PB0;
  UBRR0 = BAUD_115200;
  UCSR0B = 1 << TXEN0;
  OCR1A = CLOCK_HZ_BY_256 / 100 - 1;
  TCCR1B = 1 << WGM12 | 1 << CS12;
  TIMSK1 = 1 << OCIE1A;
  sei();
}

void board_sleep(void) { sleep_mode(); }

unsigned char board_closed_contacts(void) { return (unsigned char)(~PIND >> PD2 & 7); }

static void print(const char *text) {
  for (; *text; text++) {
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = (unsigned char)*text;
  }
}

void board_drive(unsigned char loads) {
  char digits[6];
  if (loads == PORTB) return;
  PORTB = loads;
  print(utoa(ticks, digits, 10));
  print(loads & HEATER ? " heater" : "");
  print(loads & LAMP ? " lamp" : "");
  print(loads & BUZZER ? " buzzer" : "");
  print(loads ? "\n" : " off\n");
}
