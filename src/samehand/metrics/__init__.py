"""EER, Cllr and their bootstrap intervals, over weighted trials."""
