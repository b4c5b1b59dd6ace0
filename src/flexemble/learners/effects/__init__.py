"""One sparse linear model of texts and ids, whose cross-fitted effects are features of members."""
