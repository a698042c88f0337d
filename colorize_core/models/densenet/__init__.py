"""The model of Gain et al. 2023: DenseNet-121 and a convolutional decoder."""
