"""Withholds what would describe 1 to 10 real patients."""
