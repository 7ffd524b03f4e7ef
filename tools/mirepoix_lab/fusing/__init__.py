"""Trains and evaluates fusion, and the sensor encoder, on episodes."""
