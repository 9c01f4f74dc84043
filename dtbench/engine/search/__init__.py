"""The exact ways to find each column's best split at each open node. They differ only in speed."""
