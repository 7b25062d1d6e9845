"""`esterel doc`: correct sources come in, and one HTML page goes out, with drawings that need no other tool."""
