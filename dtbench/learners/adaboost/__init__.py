"""AdaBoost: the estimator, and SAMME's rounds."""
