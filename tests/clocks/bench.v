// Passes numbered items through the FIFO and its plain twin, on two free-running clocks.
module bench;
  parameter WRITE = 7, READ = 13, ITEMS = 3000;  // half periods
  reg wclk = 0, rclk = 0, wrst = 1, rrst = 1, put = 0, get = 0;
  integer sent = 0, received = 0, fulls = 0;
  wire full, empty, got, twin_full, twin_empty, twin_got;
  wire [7:0] item;
  Queue dut (wclk, wrst, rclk, rrst, put, sent[7:0], get, full, empty, got, item);
  Plain #(4) twin (wclk, wrst, rclk, rrst, put, sent[7:0], get, twin_full, twin_empty, twin_got, );

  always #WRITE wclk = ~wclk;
  always #READ rclk = ~rclk;

  always @(posedge wclk) begin
    wrst <= $time < 500;
    if (!wrst) begin
      if (full !== twin_full) $fatal(1, "Full differs");
      fulls <= fulls + full;
      sent <= sent + (put && !full);
      put <= $random & 3 && sent + (put && !full) < ITEMS;
    end
  end

  always @(posedge rclk) begin
    rrst <= $time < 700;
    if (!rrst) begin
      if ({empty, got} !== {twin_empty, twin_got}) $fatal(1, "Empty or Got differs");
      if (got && item !== received[7:0]) $fatal(1, "item %0d is %0d", received, item);
      received <= received + got;
      get <= $random & 1 && $time / 20000 % 4 != 0;  // the pauses fill the queue
      if (received == ITEMS) begin
        $display("PASS: full in %0d cycles", fulls);
        $finish;
      end
    end
  end

  initial #10000000 $fatal(1, "stuck at item %0d", received);
endmodule
