"""The optional language model. It chooses words; the evidence still decides what a card says."""
