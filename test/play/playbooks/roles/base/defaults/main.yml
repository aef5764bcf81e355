flavour: plain
shared: base-default
from_base: exported
