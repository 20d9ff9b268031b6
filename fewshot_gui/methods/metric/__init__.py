"""Methods that compare a query with the examples, or with something made from them."""
