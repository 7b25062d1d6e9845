-- Stands for a memory macro. It has the ports that the extern module Sram of logger.strl calls for.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity Sram is
  port (
    clk, rst, Write : in std_logic;
    Write_value : in unsigned(7 downto 0);
    Read, Address : in std_logic;
    Address_value : in unsigned(7 downto 0);
    Word : out std_logic := '0';
    Word_value : out unsigned(7 downto 0));
end entity;

architecture plain of Sram is
  type words is array (0 to 255) of unsigned(7 downto 0);
  signal cells : words;
begin
  process (clk) begin
    if rising_edge(clk) then
      Word <= Read and not rst;
      if Write = '1' and Address = '1' then
        cells(to_integer(Address_value)) <= Write_value;
      elsif Read = '1' then
        Word_value <= cells(to_integer(Address_value));
      end if;
    end if;
  end process;
end architecture;
