"""Networks, defined in torch. Imported only to train or export."""
