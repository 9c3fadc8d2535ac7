"""The `evidence` policy: agents swap their logs of looks, and each holds the exact posterior."""
