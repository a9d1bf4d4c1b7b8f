"""The providers' wire formats. Each refuses what its service's documentation says it refuses."""
