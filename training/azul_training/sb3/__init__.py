"""All that touches Stable-Baselines3. Private."""
