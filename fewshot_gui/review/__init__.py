"""What to ask next, what is new, what repeats, why, and when to stop. Arrays in, arrays out."""
