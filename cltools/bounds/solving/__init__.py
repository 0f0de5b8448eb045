"""How large a term gets under conditions. `queries.py` picks among the methods."""
