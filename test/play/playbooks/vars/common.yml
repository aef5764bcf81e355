colour: file
mode_bits: 0644
