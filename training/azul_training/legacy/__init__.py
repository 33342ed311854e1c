"""What only earlier releases' configs and runs need. Private, and safe to skip when reading."""
