"""The experiments that each chapter records."""
