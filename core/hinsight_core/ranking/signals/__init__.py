"""Each kind of evidence for a link. To add one, write its file and list it in `registry.py`."""
