"""What only earlier releases' files need. Private, and safe to skip when reading the rest."""
