"""What a run tries: the default ensemble, our booster search, and the published methods."""
