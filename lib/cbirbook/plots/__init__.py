"""The book's figures, tables and quoted numbers."""

from cbirbook.plots.page import quote, report, table
from cbirbook.plots.style import use_book_style

__all__ = ["quote", "report", "table", "use_book_style"]
