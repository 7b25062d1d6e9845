// stimulus: In = cycle % 2048 < 1950 && ($random & 3) != 0
// stimulus: In_value = cycle % 16384 < 6000 ? $random << 7 : cycle % 16384 < 12000 ? $random & 1 : $random
module Plain(input clk, rst, In, input [7:0] In_value, output Listening, Late, Corrupt,
  output Out, output [7:0] Out_value, output Last, input Taken);
  reg idle, fill, first, second, fetch, send, good, is_last;
  reg [5:0] timer; reg [7:0] top, at, sum, weighted, q; (* no_rw_check *) reg [7:0] buffer [0:255];
  wire waiting = fill || first || second, at_top = at == top, whole = good && In_value == weighted;
  wire reads = fetch || send && Taken;
  assign Listening = idle, Late = waiting && !In && &{timer[5], timer[2:0]}, Corrupt = second && In && !whole,
         Out = send, Out_value = q, Last = send && is_last;
  always @(posedge clk) begin
    timer <= In ? 6'd0 : timer + 1'b1;
    if (idle) begin top <= In_value; sum <= 0; weighted <= 0; end
    else if (fill && In) begin sum <= sum + In_value; weighted <= weighted + sum; end
    if (fill) buffer[at] <= In_value;
    if (idle || first) at <= 0; else if (fill && In || reads) at <= at + 1'b1;
    if (first) good <= In_value == sum;
    if (reads) begin q <= buffer[at]; is_last <= at_top; end
    if (In) begin fill <= idle || fill && !at_top; first <= fill && at_top; second <= first; end
    fetch <= second && In && whole;
    send <= fetch || send && !(Taken && is_last);
    idle <= idle && !In || Corrupt || Last && Taken;
    if (rst || Late) begin idle <= 1; {fill, first, second, fetch, send} <= 0; end
  end
endmodule
