"""The only place that holds back rows, deltas and notices. It turns them into events, in the order of print mode."""
