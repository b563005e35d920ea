"""Vectors, neighbours, link rankings and explained relevance for typed graphs."""
