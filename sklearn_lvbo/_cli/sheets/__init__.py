"""Spreadsheets: files as grids of cells, cells as values, and a grid as named columns."""
