"""The pages of Results, and the panel of exports beside them."""
