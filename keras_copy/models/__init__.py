"""Whole models: their assembly from settings, their loss, and the contract that they keep."""
