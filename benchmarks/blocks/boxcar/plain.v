// stimulus: In_value = cycle % 4096 < 2048 ? $random : cycle & 4096 ? $random | 2048 : $random & 2047
module Plain(input clk, rst, In, input signed [11:0] In_value, output Ready, Mean, output signed [11:0] Mean_value,
  output Peak, output [11:0] Peak_value);
  reg clear, idle, subtract, add, done, measured; reg [5:0] at; reg [6:0] timer;
  reg signed [11:0] newest, oldest; reg signed [17:0] sum; reg [11:0] deviation, peak;
  (* no_rw_check *) reg [11:0] ring [0:63];
  // One adder takes the oldest sample away, then adds the newest.
  wire [11:0] operand = subtract ? ~oldest : newest;
  wire signed [12:0] difference = newest - Mean_value;
  wire expired = &{timer[6:5], timer[2]};
  assign Ready = idle, Mean = done, Mean_value = sum[17:6], Peak = measured && deviation > peak, Peak_value = deviation;
  always @(posedge clk) begin
    if (clear || subtract) begin ring[at] <= newest; at <= at + 1'b1; end
    if (idle) begin newest <= In_value; oldest <= ring[at]; end
    if (subtract || add) sum <= sum + {{6{operand[11]}}, operand} + subtract;
    deviation <= (difference[11:0] ^ {12{difference[12]}}) + difference[12];
    timer <= Peak || expired ? 7'd1 : timer + 1'b1;
    if (Peak) peak <= deviation; else if (expired) peak <= peak >> 1;
    clear <= clear && !(&at);
    idle <= clear && &at || idle && !In || done;
    {subtract, add, done, measured} <= {idle && In, subtract, add, done};
    if (rst) begin clear <= 1; {idle, subtract, add, done, measured, at, timer, newest, sum, peak} <= 0; end
  end
endmodule
