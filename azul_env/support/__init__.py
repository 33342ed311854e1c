"""What any program needs: errors, signals, the progress bar, and files. Private."""
