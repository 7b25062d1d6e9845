// Stands for a memory macro. It has the ports that the extern module Sram of logger.strl calls for.
module Sram (
  input clk,
  input rst,
  input Write,
  input [7:0] Write_value,
  input Read,
  input Address,
  input [7:0] Address_value,
  output reg Word = 0,
  output reg [7:0] Word_value
);
  reg [7:0] cells [0:255];
  always @(posedge clk) begin
    Word <= Read && !rst;
    if (Write && Address) cells[Address_value] <= Write_value;
    else if (Read) Word_value <= cells[Address_value];
  end
endmodule
