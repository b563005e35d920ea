"""The two evaluations of the HIN2Vec paper: node classification and link prediction."""
