dependencies:
  - base
  - { role: base, flavour: spiced }
