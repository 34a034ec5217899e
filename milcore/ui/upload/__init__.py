"""From a user's files to a data set in their library."""
