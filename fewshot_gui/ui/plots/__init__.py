"""The plots: the map, the histograms and the confusion matrix."""
