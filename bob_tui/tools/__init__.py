"""What the model can call: one small module for each family."""
