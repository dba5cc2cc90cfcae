"""Machines that are leased for money: taking one, keeping it paid, and ending it."""
