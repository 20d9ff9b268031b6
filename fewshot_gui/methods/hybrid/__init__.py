"""Methods in which a network writes the classifier, or helps gradient steps to find it."""
