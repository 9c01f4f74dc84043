"""CART: the estimators, with rpart's cp and scikit-learn's pruning by impurity."""
