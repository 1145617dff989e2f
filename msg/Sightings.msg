# An Answer's objects, with ids and in the target frame.

string id                               # The query's
Sighting[] instances                    # In the Answer's order
Sighting[] alternatives                 # In the Answer's order
