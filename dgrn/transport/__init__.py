"""The numerics of Double OT: arrays in, arrays out."""
