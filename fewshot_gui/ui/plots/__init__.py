"""The pictures that show why: the map, the histograms, the matrix of classes and the heat map."""
