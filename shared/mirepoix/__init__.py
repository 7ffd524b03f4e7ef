"""What Mirepoix's services, plugins and clients share."""
