"""The pure diff model and edit matching."""
