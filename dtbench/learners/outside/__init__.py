"""Other packages' learners: how they are found, made, fed and measured."""
