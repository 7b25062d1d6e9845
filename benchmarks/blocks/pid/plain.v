// stimulus: Sample_value = cycle % 8192 < 4096 ? $random : cycle & 8192 ? $random | 2048 : $random & 2047
// stimulus: Ki_value = $random & 1 ? $random & 15 : $random
module Plain(input clk, rst, Sample, input signed [11:0] Sample_value, Target_value, input [7:0] Kp_value, Ki_value, Kd_value,
  output Ready, Drive, output signed [11:0] Drive_value);
  reg idle, load, multiply, add, done; reg [2:0] n, term;  // term is one-hot: P, I, D
  reg signed [12:0] error, previous; reg signed [15:0] integral, x; reg [7:0] gain;
  reg signed [23:0] product; reg signed [24:0] total;
  wire signed [16:0] grown = integral + error;
  wire signed [13:0] change = error - previous;
  wire fits = total[24:19] == 0 || &total[24:19];
  assign Ready = idle, Drive = done, Drive_value = fits ? total[19:8] : {total[24], {11{!total[24]}}};
  always @(posedge clk) begin
    n <= load ? 3'd0 : n + 1'b1;
    if (idle) begin error <= Target_value - Sample_value; total <= 0; term <= 1; end
    else if (add) begin total <= total + product; term <= term << 1; end
    if (load) begin
      x <= term[0] ? error : term[1] ? integral : change;
      gain <= term[0] ? Kp_value : term[1] ? Ki_value : Kd_value;
      product <= 0;
      if (term[0]) integral <= grown[16] == grown[15] ? grown[15:0] : {grown[16], {15{grown[15]}}};
      if (term[2]) previous <= error;
    end else begin
      product <= gain[7] ? (product <<< 1) + x : product <<< 1;
      gain <= gain << 1;
    end
    idle <= idle && !Sample || done;
    load <= idle && Sample || add && !term[2];
    multiply <= load || multiply && !(&n);
    add <= multiply && &n;
    done <= add && term[2];
    if (rst) begin idle <= 1; {load, multiply, add, done, integral, previous} <= 0; end
  end
endmodule
