// stimulus: Fault = ($random & 8191) == 0
// stimulus: Move_value = ($random & 127) - 64
module Plain(input clk, rst, Move, input signed [9:0] Move_value, input Tick, Fault, output reg Pwm, output Reverse, Busy, Stopped);
  localparam BOOT = 0, IDLE = 1, RAMP = 2, SETTLE = 3, HALT = 4;
  reg [2:0] s; reg signed [9:0] at, goal; reg [8:0] phase; reg [11:0] t;
  wire [9:0] size = at[9] ? -at : at;
  wire trip = Fault && s != BOOT && s != HALT, settled = s == SETTLE && Tick && t[7:0] == 199, over = t == 2999;
  wire step = s == RAMP && Tick && &t[1:0];
  assign Reverse = at[9], Busy = !trip && (s == IDLE && Move || s == RAMP || s == SETTLE), Stopped = trip || settled || s == HALT && !over;
  always @(posedge clk) begin
    phase <= phase + 1'b1; Pwm <= phase < size;
    if (s == IDLE) goal <= Move_value;
    if (s == IDLE || trip || step) t <= 0; else if (Tick || s == HALT) t <= t + 1'b1;
    if (step && !Fault && at != goal) at <= at + (at < goal ? 1 : -1);
    if (trip) s <= HALT;
    else case (s)
      BOOT: s <= IDLE;
      IDLE: if (Move) s <= RAMP;
      RAMP: if (step && at == goal) s <= SETTLE;
      SETTLE: if (settled) s <= IDLE;
      HALT: if (over) s <= IDLE;
    endcase
    if (rst) begin s <= BOOT; at <= 0; phase <= 0; Pwm <= 0; end
  end
endmodule
