"""Figures, tables and pages. The notebooks' own tools are in `cbirbook.plots.page`."""
