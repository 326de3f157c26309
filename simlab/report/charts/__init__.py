"""Pictures for the page: strips, a row for each name, and plots with two axes."""
