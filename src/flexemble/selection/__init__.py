"""From scored trials to finished models: weights, honest scores, final fits and the winner."""
