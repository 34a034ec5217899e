"""The Learn page: where the class stands, the controls, and the figure's player."""
