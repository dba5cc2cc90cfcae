"""Names, mail, biomes, and what agents do together through them."""
