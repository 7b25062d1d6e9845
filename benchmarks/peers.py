"""The compilers that we measure against: Esterel v5_100 in $ESTEREL, and CEC in $CEC_BIN."""

# The variable that holds the folder, the program in it, and its options.
PEERS = {
    "v5": ("ESTEREL", "bin/esterel"),
    "v5 -A": ("ESTEREL", "bin/esterel", "-A"),
    "CEC": ("CEC_BIN", "cec", "--pdg"),
    "CEC lists": ("CEC_BIN", "cec", "--lists"),
}
