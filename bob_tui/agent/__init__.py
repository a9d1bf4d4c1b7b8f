"""The loop, the gate and the task tree."""
