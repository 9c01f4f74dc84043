"""Rule sets made from trees."""
