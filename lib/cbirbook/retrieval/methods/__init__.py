"""One file for each method. `cbirbook.experiments.methods` gives them their names."""
