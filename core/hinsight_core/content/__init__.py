"""What nodes say of themselves, as features: words, attributes, given vectors and descriptive edges."""
