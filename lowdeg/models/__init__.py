"""Activations and networks. A model gives its conditional cumulants and a sampler."""
