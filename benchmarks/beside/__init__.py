"""Mirepoix beside what people would build instead, on the same inputs and cores."""
