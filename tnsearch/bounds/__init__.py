"""Cut spectra, the screen, enumeration and proofs."""
