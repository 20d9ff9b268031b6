"""The plots: the map, the histograms, the confusion matrix and the heat map."""
