"""A typed function for each table macro. The reference page describes the options and the columns."""
