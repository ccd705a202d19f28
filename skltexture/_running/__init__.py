"""Running steps over images: streams, chains of steps, workers and the cache."""
