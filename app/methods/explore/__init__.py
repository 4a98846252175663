"""Unlabelled multivariate data: Fourier scores, latent blocks and prototype maps."""
