"""The Model page: predictions on new files, saving and loading, and exports."""
