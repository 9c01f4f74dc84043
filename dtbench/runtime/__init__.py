"""What any part may need: errors, safe files, versions, compiling kernels, and running tasks on threads."""
