"""What each chapter records, and the verdicts that follow from its records."""
