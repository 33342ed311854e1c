"""The measurements behind `azul bench`. Private."""
