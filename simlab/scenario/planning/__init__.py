"""From a checked scenario to plans. Names are resolved, and unknown ones refused, here."""
