"""Tasks on processes or on Ray. It knows nothing of Azul. Private."""
