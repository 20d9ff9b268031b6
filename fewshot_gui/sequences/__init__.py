"""What fixed cameras give, on plain arrays: changes of scene, records and days of effort."""
