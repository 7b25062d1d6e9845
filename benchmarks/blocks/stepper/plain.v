// stimulus: Move_value = ($random & 15) == 0 ? $random : $random % 12
// stimulus: Slowest_value = ($random & 15) == 0 ? $random : $random & 15
// stimulus: Limit = ($random & 1023) == 0
module Plain(input clk, rst, Tick, Move, input signed [15:0] Move_value, input [7:0] Slowest_value, input Limit,
  output Ready, Step, Forward, Arrived, output signed [15:0] Arrived_value, output Blocked, output signed [15:0] Blocked_value);
  // The distance and the steps that are left share a register, and one adder negates and decrements it.
  reg idle, prepare, check, waiting, backward, braking; reg signed [15:0] position;
  reg [15:0] left; reg [7:0] period, timer; reg [6:0] speed;
  wire signed [16:0] distance = Move_value - position;
  wire [15:0] less = left - 1'b1;
  wire there = left == 0, elapsed = waiting && Tick && timer == 0, ramps = braking || period[7:3] != 0 || &period[2:0];
  assign Ready = idle, Step = elapsed && !Limit, Forward = Step && !backward, Arrived = check && there && !Limit,
         Blocked = (check || waiting) && Limit, Arrived_value = position, Blocked_value = position;
  always @(posedge clk) begin
    braking <= left[15:7] == 0 && left[6:0] <= speed;  // a cycle early: neither changes during the wait
    if (check) timer <= period; else if (Tick) timer <= timer - 1'b1;
    if (idle) begin {backward, left} <= distance; period <= Slowest_value; speed <= 0; end
    else begin
      if (prepare && backward || elapsed) left <= less ^ {16{prepare}};
      if (elapsed && ramps) begin
        speed <= speed + {{6{braking}}, 1'b1};
        period[7:1] <= period[7:1] + {{6{!braking}}, 1'b1};
      end
    end
    if (Step) position <= position + {{15{backward}}, 1'b1};
    idle <= idle && !Move || Arrived || Blocked;
    prepare <= idle && Move;
    check <= prepare || Step;
    waiting <= (check && !there || waiting && !elapsed) && !Limit;
    if (rst) begin idle <= 1; {prepare, check, waiting, position} <= 0; end
  end
endmodule
