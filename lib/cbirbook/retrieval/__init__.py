"""Photos in, rankings out: the cache, and each method written once for all its uses."""
