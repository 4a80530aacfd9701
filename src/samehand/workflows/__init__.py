"""The top-level operations: verify, compare, inspect, evaluate, calibrate and hands."""
