"""Methods with no meta-training. Only their confidence and threshold are fitted beforehand."""
