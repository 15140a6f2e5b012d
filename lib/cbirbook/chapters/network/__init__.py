"""The papers' ideas on the features of a pretrained network."""
