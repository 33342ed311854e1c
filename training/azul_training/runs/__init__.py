"""What the two learners share: configs, run folders, metrics and curves. Private."""
