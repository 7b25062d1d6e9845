// stimulus: SclHigh = cycle % 4096 < 3400 && ($random & 3) != 0
// stimulus: SdaHigh = ($random & 3) == 0
// stimulus: Go = ($random & 7) == 0
module Plain(input clk, rst, Tick, SclHigh, SdaHigh, output reg PullScl, output PullSda,
  input Go, Read, input [6:0] Address_value, input [7:0] Data_value,
  output Ready, Got, output [7:0] Got_value, output Nack, Stuck);
  // One shift register sends and receives. The start condition is a first bit that has only its `high` phase.
  reg idle, late, rise, high, second, stop, reading; reg [3:0] n; reg [7:0] data, timer; reg [9:0] shift;
  wire ends = high && Tick && !Stuck, last = n[3] && n[0], receives = second && reading;
  wire stops = second || SdaHigh;
  assign Ready = idle, PullSda = !shift[9], Stuck = !idle && Tick && &{timer[7:6], timer[2:0]},
         Got = ends && last && receives, Got_value = shift[7:0], Nack = ends && last && !receives && SdaHigh;
  always @(posedge clk) begin
    if (Tick) begin
      timer <= timer + 1'b1;
      PullScl <= high && !stop || PullScl && !late;
      late <= PullScl && !late;
      rise <= late || rise && !SclHigh;
      high <= rise && SclHigh;
      if (high) begin
        n <= last ? 4'd1 : n + 1'b1;
        shift <= {shift[8:0], SdaHigh};
        if (last) begin shift[9:1] <= {!stops && (data[7] || reading), data[6:0] | {7{reading}}, 1'b1}; second <= 1; stop <= stops; end
        if (stop) begin idle <= 1; shift[9] <= 1; end
      end
    end
    if (idle) begin
      shift <= {!Go, Address_value, Read, 1'b1}; data <= Data_value; reading <= Read;
      {n, timer, second, stop} <= 0; idle <= !Go; high <= Go;
    end
    if (rst || Stuck) begin idle <= 1; shift[9] <= 1; {PullScl, late, rise, high} <= 0; end
  end
endmodule
