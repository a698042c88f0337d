"""The model interface, a folder for each family, the weights format, and finding weights."""
