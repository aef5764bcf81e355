tier: inner
