"""The local page on which a person chooses: its pictures, its state and its server."""
