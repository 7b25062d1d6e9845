/* What main.c needs of a board. */
enum { BOIL_KEY = 1, WARM_KEY = 2, THERMOSTAT = 4 }; /* contacts */
enum { HEATER = 1, LAMP = 2, BUZZER = 4 };           /* loads */

void board_start(void); /* from now on, a timer's interrupt calls on_tick 100 times a second */
void board_sleep(void); /* until the next interrupt */
unsigned char board_closed_contacts(void);
void board_drive(unsigned char loads);

void on_tick(void);
