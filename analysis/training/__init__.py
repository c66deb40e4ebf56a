"""Tables that describe trained networks and hyperparameter sweeps."""
