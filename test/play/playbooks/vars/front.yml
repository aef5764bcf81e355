tier: outer
