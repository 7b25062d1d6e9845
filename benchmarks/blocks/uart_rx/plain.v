// stimulus: Tick = ($random & 7) != 0
// stimulus: Rx = cycle % 4096 > 3000 || ($random & 3) != 0
module Plain(input clk, rst, Tick, Rx, output Byte, output [7:0] Byte_value, output BadParity, BadStop,
  output Frame, output [7:0] Frame_value);
  // One counter gives the phase and the bit: 0 is the start bit, 9 the parity and 10 the stop bit.
  reg busy, broken, odd, open; reg [7:0] count, shift, length; reg [9:0] silence;
  wire sample = Tick && count[3:0] == 7, first = count[7:4] == 0, stop = sample && count[7] && count[5];
  assign BadStop = stop && !Rx, BadParity = stop && Rx && odd, Byte = stop && Rx && !odd, Byte_value = shift,
         Frame = open && Tick && !Byte && &{silence[9], silence[6:5], silence[2:0]}, Frame_value = length;
  always @(posedge clk) begin
    if (!busy) begin count <= 0; odd <= 0; end
    else begin if (Tick) count <= count + 1'b1; if (sample) odd <= odd ^ Rx; end
    if (sample && !(count[7] && count[4])) shift <= {Rx, shift[7:1]};
    if (Tick) begin
      busy <= busy ? !(stop || sample && first && Rx) : !broken && !Rx;
      broken <= !Rx && (broken || stop);
    end
    if (Byte) silence <= 0; else if (Tick) silence <= silence + 1'b1;
    if (!open) length <= 1; else if (Byte && !(&length)) length <= length + 1'b1;
    open <= Byte || open && !Frame;
    if (rst) {busy, broken, open, count} <= 0;
  end
endmodule
